// Computes a tensor of sizes in a shorter way, chosen from its known elements alone.
//
//   Concat(Unsqueeze(Gather(s, 2)), Unsqueeze(Gather(s, 0)))  ->  Gather(s, [2, 0])
//
// Each rewrite erases more nodes than it makes, so they come to an end.
#include "transformers/passes/support/pruning.h"
#include "transformers/passes/support/recipe.h"
#include "transformers/passes/support/sizes.h"

namespace tenon::core {
namespace {

// The search for recipes is cubic in the number of elements.
constexpr size_t kMaxElements = 16;

int64_t NodesSaved(const Node& node, const Recipe& recipe) {
  std::vector<const Value*> ingredients;
  recipe.ListIngredients(ingredients);
  return std::ssize(ExclusiveCone(node, ingredients)) - recipe.CountNodes();
}

Outcome Simplify(const Node& node, Rewriter& rewriter) {
  if (node.num_outputs() != 1) return Decline("it has no single output");
  const Value* output = node.output(0);
  const Fact& fact = rewriter.fact(output);
  if (fact.dtype != DType::kInt64 || !HoldsSizes(fact) || fact.contents.size() > kMaxElements)
    return Decline("its output is not a few known sizes");
  FileSizes(*output, rewriter);
  FileElements(*output, rewriter);
  if (ExclusiveCone(node).size() == 1) return Decline("all that it reads is needed anyway");

  std::optional<Recipe> best;
  int64_t most_saved = 0;
  for (Recipe& recipe : FindRecipes(fact, node, rewriter)) {
    const int64_t saved = NodesSaved(node, recipe);
    if (saved <= most_saved) continue;
    most_saved = saved;
    best = std::move(recipe);
  }
  if (!best) return Decline("no shorter way is known");
  return ReplaceAndPrune(output, best->Make(rewriter), rewriter);
}

}  // namespace

Transformer SizeSimplification() {
  return {"SizeSimplification", "Computes a list of sizes with fewer nodes", {}, Simplify};
}

}  // namespace tenon::core
