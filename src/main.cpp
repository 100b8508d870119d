#include "stackshot/cli/commands.hpp"

int main(int argc, char** argv) { return stackshot::cli::run({argv + 1, argv + argc}); }
