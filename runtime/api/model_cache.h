// Lets sessions of one model share it.
#pragma once

#include "runtime/api/prepared_model.h"

namespace tenon {

// As Prepare. But if a live session has the same bytes or the same unchanged files, prepared with
// settings that have the same effect, it gives that one's model, and logs its messages again.
// Under other settings, the two models share the weights that come out equal.
core::StatusOr<std::shared_ptr<const PreparedModel>> FindOrPrepare(const Source& source,
                                                                   const Settings& settings);

}  // namespace tenon
