// Keeps a graph sorted when a value gains a reader that comes before it.
#pragma once

#include "graph/ir/editor.h"

namespace tenon::core {

// Moves the value's producer, and the nodes that it needs, in front of `user`. Does nothing where
// no order would do: if the value is in another scope, or depends on the user.
void DefineBefore(const Value& value, const Node& user, Editor& editor);

}  // namespace tenon::core
