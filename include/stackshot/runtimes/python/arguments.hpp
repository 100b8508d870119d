#pragma once

#include <vector>

#include "stackshot/recording/recording.hpp"
#include "stackshot/runtimes/python/objects.hpp"

namespace stackshot::python {

/// A number or string as Python writes it, a container's type and size, or any other object's type and
/// address.
std::optional<std::string> describe(const Objects& objects, Address object);

/// Appends the parameters of a frame that runs this code, while its thread is still.
void read_arguments(const Objects& objects, Address frame, Address code, std::uint32_t level,
                    std::vector<Argument>& arguments);

}  // namespace stackshot::python
