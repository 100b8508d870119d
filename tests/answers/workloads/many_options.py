import argparse

parser = argparse.ArgumentParser()
parser.add_argument("--define")
parser.parse_args([f"--define=name{i}" for i in range(8000)])
