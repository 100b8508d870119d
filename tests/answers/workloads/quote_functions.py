import ast

source = "".join(f"def scale_{i}(x):\n    return x * {i}\n\n" for i in range(600))
quoted = [ast.get_source_segment(source, node) for node in ast.parse(source).body]
