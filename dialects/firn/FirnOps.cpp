// The syntax and the verifiers of the core dialect.

#include "dialects/firn/FirnOps.h"

#include "dialects/firn/CollectiveOps.h"
#include "dialects/firn/StateOps.h"
#include "dialects/tf/TFDialect.h"

#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Interfaces/ViewLikeInterface.h"

using namespace mlir;
using namespace firn;

#include "dialects/firn/FirnDialect.cpp.inc"
#include "dialects/firn/FirnInterfaces.cpp.inc"

void FirnDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "dialects/firn/FirnOps.cpp.inc"
      >();
  addOperations<
#define GET_OP_LIST
#include "dialects/firn/StateOps.cpp.inc"
      >();
  addOperations<AllReduceOp, AllGatherOp, BroadcastOp, AgreeOp>();
  addDevice();
}

Type firn::getScalarType(Type type) {
  type = getElementTypeOrSelf(type);
  if (isa<ComplexType, tf::StringType>(type))
    return IntegerType::get(type.getContext(), 8 * getElementBytes(type));
  if (auto integer = dyn_cast<IntegerType>(type))
    return IntegerType::get(type.getContext(), integer.getWidth());
  return type;
}

int64_t firn::getElementBytes(Type type) {
  type = getElementTypeOrSelf(type);
  if (auto complex = dyn_cast<ComplexType>(type))
    return complex.getElementType().getIntOrFloatBitWidth() / 4;
  // A pointer and a length.
  if (isa<tf::StringType>(type))
    return 16;
  return type.isIndex() ? 8 : (type.getIntOrFloatBitWidth() + 7) / 8;
}

Equation::Equation(StringRef text) {
  std::tie(lhs, rhs) = text.split(',');
  std::tie(rhs, result) = rhs.split("->");
}

SmallVector<Operation *> firn::getOpsOutsideBodies(Operation *root) {
  SmallVector<Operation *> ops;
  root->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (op != root)
      ops.push_back(op);
    return isa<LoopsOp>(op) ? WalkResult::skip() : WalkResult::advance();
  });
  return ops;
}

bool firn::isInContraction(Operation *op) {
  while ((op = op->getParentOfType<ReduceOp>()))
    if (cast<ReduceOp>(op).getContraction())
      return true;
  return false;
}

LoopsOp firn::getNest(Operation *op) {
  while (op && !isa<MapOp, UpdateOp>(op))
    op = op->getParentOp();
  return cast_if_present<LoopsOp>(op);
}

Value firn::skipReshapes(Value tensor) {
  while (auto reshape = tensor.getDefiningOp<ReshapeOp>())
    tensor = reshape.getSource();
  return tensor;
}

bool firn::isControlFlow(Operation *op) {
  return isa<scf::IfOp, scf::WhileOp, func::CallOp>(op) && !getNest(op);
}

ValueRange firn::getCarriedSizes(Value tensor) {
  size_t count = cast<RankedTensorType>(tensor.getType()).getNumDynamicDims();
  if (auto result = dyn_cast<OpResult>(tensor)) {
    Operation *op = result.getOwner();
    if (!isControlFlow(op) && !isa<ReadOp, OpenOp>(op))
      return {};
    return op->getResults().slice(result.getResultNumber() + 1, count);
  }
  auto argument = cast<BlockArgument>(tensor);
  Block *block = argument.getOwner();
  auto function = dyn_cast<func::FuncOp>(block->getParentOp());
  if (function && (function.isPublic() || isKernel(function)))
    return {};
  return block->getArguments().slice(argument.getArgNumber() + 1, count);
}

bool firn::isKernel(Operation *op) { return op->hasAttr(kernelAttribute); }

template <typename OpType> static OpType findFirst(func::FuncOp kernel) {
  auto ops = kernel.front().getOps<OpType>();
  return ops.empty() ? nullptr : *ops.begin();
}

UpdateOp firn::getKernelUpdate(func::FuncOp kernel) {
  return findFirst<UpdateOp>(kernel);
}

StripsOp firn::getKernelStrips(func::FuncOp kernel) {
  return findFirst<StripsOp>(kernel);
}

//===----------------------------------------------------------------------===//
// Loops: `(%i < %n, %j < 8) { body }`
//===----------------------------------------------------------------------===//

static ParseResult
parseLoops(OpAsmParser &parser,
           SmallVectorImpl<OpAsmParser::UnresolvedOperand> &dynamicExtents,
           DenseI64ArrayAttr &staticExtents, Region &body) {
  SmallVector<OpAsmParser::Argument> loops;
  SmallVector<int64_t> extents;
  auto parseLoop = [&]() -> ParseResult {
    loops.emplace_back().type = parser.getBuilder().getIndexType();
    if (parser.parseArgument(loops.back()) || parser.parseLess())
      return failure();
    OptionalParseResult constant =
        parser.parseOptionalInteger(extents.emplace_back());
    if (constant.has_value())
      return *constant;
    extents.back() = ShapedType::kDynamic;
    return parser.parseOperand(dynamicExtents.emplace_back());
  };
  if (parser.parseCommaSeparatedList(AsmParser::Delimiter::Paren, parseLoop))
    return failure();
  staticExtents = parser.getBuilder().getDenseI64ArrayAttr(extents);
  return parser.parseRegion(body, loops);
}

static void printLoops(OpAsmPrinter &printer, Operation *,
                       OperandRange dynamicExtents,
                       ArrayRef<int64_t> staticExtents, Region &body) {
  auto next = dynamicExtents.begin();
  printer << '(';
  llvm::interleaveComma(body.getArguments(), printer, [&](BlockArgument loop) {
    printer << loop << " < ";
    int64_t extent = staticExtents[loop.getArgNumber()];
    if (ShapedType::isDynamic(extent))
      printer << *next++;
    else
      printer << extent;
  });
  printer << ") ";
  printer.printRegion(body, /*printEntryBlockArgs=*/false);
}

LogicalResult firn::verifyLoops(Operation *op) {
  auto loops = cast<LoopsOp>(op);
  ArrayRef<int64_t> extents = loops.getStaticExtents();
  Block &body = loops.getBlock();
  if (body.getNumArguments() != extents.size() ||
      !llvm::all_of(body.getArgumentTypes(), llvm::IsaPred<IndexType>))
    return op->emitOpError("needs one index argument for each extent");
  if (llvm::count(extents, ShapedType::kDynamic) !=
      std::ssize(loops.getDynamicExtents()))
    return op->emitOpError("needs one operand for each run-time extent");
  if (llvm::any_of(extents, [](int64_t extent) {
        return extent < 0 && ShapedType::isStatic(extent);
      }))
    return op->emitOpError("has a negative extent");
  if (isa<ReduceOp>(op) != bool(getNest(op->getParentOp())))
    return op->emitOpError(isa<ReduceOp>(op)
                               ? "must be in the body of a map or an update"
                               : "cannot be in the body of a map or an update");
  return success();
}

//===----------------------------------------------------------------------===//
// Verifiers
//===----------------------------------------------------------------------===//

static LogicalResult verifyYields(Operation *op, Type type) {
  Block &body = op->getRegion(0).front();
  auto yield = body.empty() ? nullptr : dyn_cast<YieldOp>(body.back());
  if (!yield || yield.getValue().getType() != type)
    return op->emitOpError("must yield ") << type;
  return success();
}

static LogicalResult verifyIndices(Operation *op, RankedTensorType tensor,
                                   ValueRange indices) {
  if (indices.size() != 1 && std::ssize(indices) != tensor.getRank())
    return op->emitOpError("needs one index for each dimension, or an offset");
  return success();
}

static LogicalResult verifyAccess(Operation *op, Type scalar,
                                  ValueRange indices) {
  auto update = op->getParentOfType<UpdateOp>();
  if (!update || scalar != getScalarType(update.getType()))
    return op->emitOpError("must be in an update of a tensor of ") << scalar;
  return verifyIndices(op, update.getType(), indices);
}

template <typename OpType> static LogicalResult verifySizes(OpType op) {
  if (op.getSizes().size() != op.getType().getNumDynamicDims())
    return op.emitOpError("needs one operand for each run-time size");
  return success();
}

LogicalResult MapOp::verify() {
  if (getStaticExtents() != getType().getShape())
    return emitOpError("must have its result's sizes as extents");
  return verifyYields(*this, getScalarType(getType()));
}

LogicalResult ReduceOp::verify() {
  if (!getCorrections().empty() &&
      !(getContraction() && getStaticExtents().size() == 1))
    return emitOpError("can be paired only as a contraction over one loop");
  return verifyYields(*this, getType());
}

LogicalResult StripsOp::verify() {
  Block &body = *getBody();
  if (body.getNumArguments() != 2 || !body.getArgument(0).getType().isIndex() ||
      body.getArgument(1).getType() != getType())
    return emitOpError("needs the strip and the destination as arguments");
  return verifyYields(*this, getType());
}

LogicalResult LoadOp::verify() {
  return verifyIndices(*this, getSource().getType(), getIndices());
}

LogicalResult StoreOp::verify() {
  return verifyAccess(*this, getValue().getType(), getIndices());
}

LogicalResult CurrentOp::verify() {
  return verifyAccess(*this, getType(), getIndices());
}

LogicalResult CheckOp::verify() {
  if (getMessage().count("{}") != getValues().size())
    return emitOpError("needs one value for each {} of its message");
  return success();
}

LogicalResult ConstantOp::verify() {
  if (isa<DenseIntOrFPElementsAttr>(getValue()))
    return success();
  auto resource = dyn_cast<DenseResourceElementsAttr>(getValue());
  if (!resource)
    return emitOpError("must be dense or a dense resource");
  if (std::ssize(resource.getData()) !=
      getType().getNumElements() * getElementBytes(getType()))
    return emitOpError("has a resource that is missing or of the wrong size");
  return success();
}

LogicalResult ReshapeOp::verify() {
  RankedTensorType from = getSource().getType();
  if (from.getEncoding() != getType().getEncoding())
    return emitOpError("must stay in its memory");
  if (from.hasStaticShape() && getType().hasStaticShape() &&
      from.getNumElements() != getType().getNumElements())
    return emitOpError("must keep the number of elements");
  return verifySizes(*this);
}

LogicalResult PadOp::verify() {
  size_t rank = getType().getRank();
  if (getLow().size() != rank || getHigh().size() != rank)
    return emitOpError("needs a low and a high padding for each dimension");
  return verifySizes(*this);
}

LogicalResult ContractOp::verify() {
  Equation equation(getEquation());
  if (std::ssize(equation.lhs) != getLhs().getType().getRank() ||
      std::ssize(equation.rhs) != getRhs().getType().getRank() ||
      std::ssize(equation.result) != getType().getRank())
    return emitOpError("needs one letter for each dimension");
  for (char letter : equation.result)
    if (equation.result.count(letter) != 1 ||
        !(equation.lhs.contains(letter) || equation.rhs.contains(letter)))
      return emitOpError("has a result letter that is repeated or unbound");
  return verifySizes(*this);
}

LogicalResult ConvOp::verify() {
  int64_t spatial = getType().getRank() - 2;
  if (std::ssize(getStrides()) != spatial ||
      std::ssize(getDilations()) != spatial)
    return emitOpError("needs a stride and a dilation for each dimension");
  if (failed(verifyListOfOperandsOrIntegers(*this, "padding", 2 * spatial,
                                            getStaticPadding(),
                                            getDynamicPadding())))
    return failure();
  return verifySizes(*this);
}

LogicalResult LaunchOp::verifySymbolUses(SymbolTableCollection &symbols) {
  auto kernel =
      symbols.lookupNearestSymbolFrom<func::FuncOp>(*this, getKernelAttr());
  if (!kernel || kernel.isExternal() ||
      !(getKernelUpdate(kernel) || getKernelStrips(kernel)))
    return emitOpError("must name a kernel");
  if (!llvm::equal(kernel.getArgumentTypes(), getOperandTypes()))
    return emitOpError("must have the operands that its kernel takes");
  return success();
}

//===----------------------------------------------------------------------===//
// Effects: writing one's own result is none, but a check is.
//===----------------------------------------------------------------------===//

void UpdateOp::getEffects(
    SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  if (holds<CheckOp>(*this))
    effects.emplace_back(MemoryEffects::Write::get());
}

void LaunchOp::getEffects(
    SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  if (getChecked())
    effects.emplace_back(MemoryEffects::Write::get());
}

#define GET_OP_CLASSES
#include "dialects/firn/FirnOps.cpp.inc"
