// The rewrites that need no run, because what they give is plainly what they replace.
#pragma once

#include "transformers/checker/value_checker.h"
#include "transformers/checker/values/model_view.h"

namespace tenon::core {

// Whether the two are equal constants, have the same known elements, or come from the same
// operators on equal inputs. That is value numbering. It also sees through Identity, through a
// constant that Rewriter::Evaluate gave, and through inlining a body that always runs.
//
// Views of one tensor with equal shapes are equal too, but only a run shows that the new one does
// not fail on an empty tensor, so a thorough test does not take that as proof.
bool AreProvablyEqual(const Replacement& replacement, const Transaction& transaction,
                      const ModelView& past, Effort effort);

}  // namespace tenon::core
