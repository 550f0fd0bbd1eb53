// Moving blocks of an image between its space, its channels and its batch.

#include "passes/lower/RuleTable.h"
#include "passes/lower/rules/Margins.h"

namespace firn {

static Index divideExactly(const Index &size, const Index &block) {
  Index quotient = floorDiv(size, block);
  require(equal(quotient * block, size),
          "the size {} is not divisible into blocks of {}", {size, block});
  return quotient;
}

static int64_t getBlockSize(Node &node) {
  int64_t size = node.attr<int64_t>("block_size");
  if (size >= 2 && llvm::isInt<32>(size))
    return size;
  refuse("block_size must be from 2 to 2^31, not " + llvm::Twine(size));
  return 2;
}

static bool hasChannelsFirst(Node &node) {
  return node.choice("data_format", {"NHWC", "NCHW"}, "NHWC") == "NCHW";
}

static Tensor shuffle(const Tensor &x, Indices split, Axes permutation,
                      Indices merged) {
  return reshape(transpose(reshape(x, split), permutation), merged);
}

static Tensor depthToSpace(Node &node) {
  Tensor x = node.input(0, 4);
  Index b = getBlockSize(node), n = x.getSize(0);
  bool first = hasChannelsFirst(node);
  Index h = x.getSize(1 + first), w = x.getSize(2 + first);
  Index c = divideExactly(x.getSize(first ? 1 : 3), b * b);
  if (first)
    return shuffle(x, {n, b, b, c, h, w}, {0, 3, 4, 1, 5, 2},
                   {n, c, h * b, w * b});
  return shuffle(x, {n, h, w, b, b * c}, {0, 1, 3, 2, 4}, {n, h * b, w * b, c});
}

static Tensor spaceToDepth(Node &node) {
  Tensor x = node.input(0, 4);
  Index b = getBlockSize(node), n = x.getSize(0);
  bool first = hasChannelsFirst(node);
  Index h = divideExactly(x.getSize(1 + first), b);
  Index w = divideExactly(x.getSize(2 + first), b);
  Index c = x.getSize(first ? 1 : 3);
  if (first)
    return shuffle(x, {n, c, h, b, w, b}, {0, 3, 5, 1, 2, 4},
                   {n, b * b * c, h, w});
  return shuffle(x, {n, h, b, w, b * c}, {0, 1, 3, 2, 4}, {n, h, w, b * b * c});
}

namespace {
/// A tensor [batch, space..., rest...], and the blocks that tile its space.
struct BlockedSpace {
  /// The older ops take a square block as an attribute, and no input for it.
  BlockedSpace(Node &node, llvm::StringRef marginName)
      : block(node.inputs().size() == 2 ? Shape(2, getBlockSize(node))
                                        : getBlockShape(node)),
        x(node.inputOfRankAtLeast(0, 1 + std::ssize(block))),
        margins(node.inputs().back(), std::ssize(block), marginName),
        space(Indices(x.getShape()).slice(1, block.size())),
        rest(Indices(x.getShape()).drop_front(1 + block.size())) {}

  static Shape getBlockShape(Node &node) {
    Shape block = checkShape(getIndices(node.input(1, 1), "block_shape"));
    for (Index &size : block) {
      require(size > 0, "a block cannot have the size {}", size);
      size = max(size, Index(1));
    }
    return block;
  }

  Shape block;
  Tensor x;
  Margins margins;
  Shape space, rest;
};
} // namespace

static Tensor spaceToBatch(Node &node) {
  auto [block, x, margins, space, rest] = BlockedSpace(node, "paddings");
  size_t axes = block.size();
  Shape grid = margins.grow(space);
  for (auto [size, step] : llvm::zip(grid, block))
    size = divideExactly(size, step);
  Index batch = x.getSize(0);
  Shape split = checkShape(join({block, batch, grid, rest}));
  if (TensorBuilder::get().failed())
    return x;
  Tensor moved = map(split, [&](Indices at) {
    Shape source(at.drop_front(axes));
    for (size_t i : llvm::seq(axes))
      source[1 + i] = source[1 + i] * block[i] + at[i] - margins.low[i];
    return loadOr(x, source, 0);
  });
  return reshape(moved, join({product(block) * batch, grid, rest}));
}

/// The blocks are interleaved in full, and then cropped.
static Tensor batchToSpace(Node &node) {
  auto [block, x, margins, space, rest] = BlockedSpace(node, "crops");
  int64_t axes = std::ssize(block);
  Index batch = divideExactly(x.getSize(0), product(block));
  Integers permutation = {axes};
  Shape full;
  for (int64_t i : llvm::seq(axes)) {
    permutation.append({axes + 1 + i, i});
    full.push_back(space[i] * block[i]);
  }
  Shape split = join({block, batch, space, rest});
  llvm::append_range(permutation, llvm::seq(2 * axes + 1, std::ssize(split)));
  Shape cropped = margins.shrink(full);
  if (TensorBuilder::get().failed())
    return x;
  return slice(shuffle(x, split, permutation, join({batch, full, rest})),
               join({Index(0), margins.low}), join({batch, cropped, rest}));
}

void addBlocksRules(RuleTable &rules) {
  const char *layouts = "`NCHW_VECT_C` is not supported.";
  rules.add("DepthToSpace", "T -> T", depthToSpace)
      .withStrings()
      .limit(layouts);
  rules.add("SpaceToDepth", "T -> T", spaceToDepth)
      .withStrings()
      .limit(layouts);
  rules.add("SpaceToBatch", "T, Tpaddings=int32 -> T", spaceToBatch)
      .withStrings();
  rules
      .add("SpaceToBatchND", "T, Tblock_shape=int32, Tpaddings=int32 -> T",
           spaceToBatch)
      .withStrings();
  rules.add("BatchToSpace", "T, Tidx=int32 -> T", batchToSpace).withStrings();
  rules
      .add("BatchToSpaceND", "T, Tblock_shape=int32, Tcrops=int32 -> T",
           batchToSpace)
      .withStrings();
}

} // namespace firn
