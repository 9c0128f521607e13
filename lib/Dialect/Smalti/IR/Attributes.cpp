#include "smalti/Dialect/Smalti/IR/Smalti.h"

#include "mlir/IR/DialectImplementation.h"
#include "llvm/Support/InterleavedRange.h"

using namespace smalti;

//===----------------------------------------------------------------------===//
// LayoutAttr
//===----------------------------------------------------------------------===//

LogicalResult LayoutAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                                 StringRef tag) {
  if (llvm::Error error = Layout::parse(tag).takeError())
    return emitError() << toString(std::move(error));
  return success();
}

Layout LayoutAttr::getLayout() const {
  return llvm::cantFail(Layout::parse(getTag()));
}

Attribute LayoutAttr::parse(AsmParser &parser, Type) {
  std::string tag;
  SMLoc loc = parser.getCurrentLocation();
  if (parser.parseLess() || parser.parseString(&tag) || parser.parseGreater() ||
      failed(verify([&] { return parser.emitError(loc); }, tag)))
    return {};
  // A name becomes its tag, so that equal layouts make equal types.
  return get(parser.getContext(), llvm::cantFail(Layout::parse(tag)));
}

void LayoutAttr::print(AsmPrinter &printer) const {
  printer << "<\"" << getTag() << "\">";
}

LogicalResult
LayoutAttr::verifyEncoding(ArrayRef<int64_t> shape, Type,
                           function_ref<InFlightDiagnostic()> emitError) const {
  if (unsigned rank = getLayout().getRank(); rank != shape.size())
    return emitError() << "expected a layout of rank " << shape.size()
                       << ", but \"" << getTag() << "\" has rank " << rank;
  return success();
}

//===----------------------------------------------------------------------===//
// TextureAttr
//===----------------------------------------------------------------------===//

static constexpr StringLiteral kTextureDims = "WHC";

LogicalResult TextureAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                                  StringRef packed, ArrayRef<int64_t> axes) {
  if (packed.size() != 1 || !kTextureDims.contains(packed))
    return emitError() << "expected the packed dimension \"W\", \"H\" or "
                          "\"C\", not \""
                       << packed << "\"";
  constexpr std::array<int64_t, 3> kAll = {0, 1, 2};
  if (!axes.empty() &&
      (axes.size() != 4 || !llvm::is_contained(kAll, axes[3]) ||
       !std::ranges::is_permutation(axes.drop_back(), kAll)))
    return emitError() << "expected 'axes' to be 0, 1 and 2 in any order, and "
                          "then one of them again";
  return success();
}

int64_t TextureAttr::getPackedDim(int64_t rank) const {
  return rank - 1 - static_cast<int64_t>(kTextureDims.find(getPacked()));
}

std::array<SmallVector<int64_t, 2>, 3>
TextureAttr::groupDims(int64_t rank) const {
  constexpr std::array<int64_t, 4> kDefault = {0, 1, 2, 2};
  ArrayRef<int64_t> axes = getAxes().empty() ? kDefault : getAxes();
  std::array<SmallVector<int64_t, 2>, 3> groups;
  for (int64_t dim : llvm::seq(rank)) {
    int64_t fromLast = rank - 1 - dim;
    groups[2 - axes[fromLast == 3 ? axes[3] : fromLast]].push_back(dim);
  }
  return groups;
}

Layout TextureAttr::getLayout(int64_t rank) const {
  SmallVector<int64_t> order;
  for (ArrayRef<int64_t> dims : groupDims(rank))
    llvm::append_range(order, dims);
  return Layout::getBlocked(order, {{getPackedDim(rank), kTexelElements}});
}

LogicalResult TextureAttr::verifyEncoding(
    ArrayRef<int64_t> shape, Type element,
    function_ref<InFlightDiagnostic()> emitError) const {
  if (!element.isF32() && !element.isF16())
    return emitError() << "expected a texture of f32 or f16, not " << element;
  if (shape.size() > 4 || getPackedDim(std::ssize(shape)) < 0)
    return emitError() << "expected a texture packed along " << getPacked()
                       << " to have rank " << -getPackedDim(0) << " to 4, not "
                       << shape.size();
  return success();
}

//===----------------------------------------------------------------------===//
// Encodings
//===----------------------------------------------------------------------===//

ImageAttr smalti::getImage(Type type) {
  if (auto tensor = dyn_cast<RankedTensorType>(type))
    return dyn_cast_if_present<ImageAttr>(tensor.getEncoding());
  auto memref = dyn_cast<MemRefType>(type);
  return memref ? dyn_cast_if_present<ImageAttr>(memref.getMemorySpace())
                : nullptr;
}

bool smalti::isTexture(Value tensor) {
  return isa_and_present<TextureAttr, ImageAttr>(
      cast<RankedTensorType>(tensor.getType()).getEncoding());
}

bool smalti::hasLayout(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor &&
         isa_and_present<LayoutAttr, TextureAttr>(tensor.getEncoding());
}

Layout smalti::getLayout(RankedTensorType type) {
  if (auto texture = dyn_cast_if_present<TextureAttr>(type.getEncoding()))
    return texture.getLayout(type.getRank());
  if (auto layout = dyn_cast_if_present<LayoutAttr>(type.getEncoding()))
    return layout.getLayout();
  return Layout::getRowMajor(type.getRank());
}

RankedTensorType smalti::getPhysicalType(RankedTensorType type) {
  return RankedTensorType::get(
      getLayout(type).getPhysicalShape(type.getShape()), type.getElementType());
}

//===----------------------------------------------------------------------===//
// ConfigAttr
//===----------------------------------------------------------------------===//

static constexpr int64_t kMaxTileSize = 65536;

std::optional<KernelFamily> ConfigAttr::getFamily() const {
  return getFamilyName() ? symbolizeKernelFamily(getFamilyName())
                         : std::nullopt;
}

ConfigAttr ConfigAttr::withUpTo(int64_t rows) const {
  return get(getContext(), getFamilyName(), getTile(), getSubtile(),
             getInstruction(), getSplits(), rows);
}

LogicalResult ConfigAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                                 StringAttr familyName, ArrayRef<int64_t> tile,
                                 ArrayRef<int64_t> subtile,
                                 ArrayRef<int64_t> instruction, int64_t splits,
                                 int64_t upTo) {
  if (familyName && !symbolizeKernelFamily(familyName))
    return emitError()
           << "expected the family \"ukernel\", "
              "\"cooperative-matrix\", \"cooperative-matrix-direct\", "
              "\"register-tile\" or "
              "\"matrix-vector\", not "
           << familyName;
  if (splits < 0 || splits > kMaxTileSize || upTo < 0)
    return emitError() << "expected 'splits' to be from 1 to " << kMaxTileSize
                       << ", and 'up_to' to be above 0";
  auto checkSizes = [&](StringRef name, ArrayRef<int64_t> sizes,
                        size_t count) -> LogicalResult {
    auto isValid = [](int64_t size) {
      return size > 0 && size <= kMaxTileSize;
    };
    if (sizes.empty() || (sizes.size() == count && all_of(sizes, isValid)))
      return success();
    return emitError() << "expected '" << name << "' to be " << count
                       << " sizes from 1 to " << kMaxTileSize;
  };
  return failure(failed(checkSizes("tile", tile, 3)) ||
                 failed(checkSizes("subtile", subtile, 2)) ||
                 failed(checkSizes("instruction", instruction, 3)));
}

Attribute ConfigAttr::parse(AsmParser &parser, Type) {
  StringAttr family;
  SmallVector<int64_t> tile, subtile, instruction;
  int64_t splits = 0, upTo = 0;
  auto parseField = [&]() -> ParseResult {
    SMLoc loc = parser.getCurrentLocation();
    StringRef name;
    if (parser.parseKeyword(&name) || parser.parseEqual())
      return failure();
    if (name == "family")
      return parser.parseAttribute(family);
    if (name == "splits" || name == "up_to")
      return parser.parseInteger(name == "splits" ? splits : upTo);
    auto *sizes = llvm::StringSwitch<SmallVector<int64_t> *>(name)
                      .Case("tile", &tile)
                      .Case("subtile", &subtile)
                      .Case("instruction", &instruction)
                      .Default(nullptr);
    if (!sizes)
      return parser.emitError(
          loc,
          "expected 'family', 'tile', 'subtile', 'instruction' or 'splits'");
    if (!sizes->empty())
      return parser.emitError(loc, "expected each field once");
    return parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, [&] {
      return parser.parseInteger(sizes->emplace_back());
    });
  };
  SMLoc loc = parser.getCurrentLocation();
  if (parser.parseCommaSeparatedList(AsmParser::Delimiter::LessGreater,
                                     parseField))
    return {};
  return parser.getChecked<ConfigAttr>(loc, parser.getContext(), family,
                                       ArrayRef(tile), ArrayRef(subtile),
                                       ArrayRef(instruction), splits, upTo);
}

std::string ConfigAttr::getFields() const {
  std::string text;
  llvm::raw_string_ostream out(text);
  llvm::ListSeparator comma;
  auto printSizes = [&](StringRef name, ArrayRef<int64_t> sizes) {
    if (!sizes.empty())
      out << comma << name << " = " << llvm::interleaved_array(sizes);
  };
  if (getFamilyName())
    out << comma << "family = " << getFamilyName();
  printSizes("tile", getTile());
  printSizes("subtile", getSubtile());
  printSizes("instruction", getInstruction());
  if (getSplits() != 0)
    out << comma << "splits = " << getSplits();
  if (getUpTo() != 0)
    out << comma << "up_to = " << getUpTo();
  return text;
}

void ConfigAttr::print(AsmPrinter &printer) const {
  printer << "<" << getFields() << ">";
}
