#pragma once

// The program made of targets/built/chain.cpp and chain_library.c, whose stack is known line by line.

#include "harness/sampled.hpp"

namespace stackshot::test {

/// Builds `chain` in the folder with a C++ driver, such as "g++ -O2 -g".
void build_chain(const Scratch& folder, const std::string& compiler);
/// The same with its inner half in libchain.so.
void build_chain_with_library(const Scratch& folder, const std::string& flags = "-O2 -g");

/// A sample from after it has finished saying "ready".
Sampled sample_chain(pid_t pid, const Words& options = {}, const Setting& setting = {});

/// What is wrong with the last stack, or nothing: it must be whole, with each function and each marked line.
std::string chain_fault(const Sampled& sampled);

}  // namespace stackshot::test
