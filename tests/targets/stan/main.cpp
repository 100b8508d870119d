extern "C" int run_chain();

int main() { return run_chain(); }
