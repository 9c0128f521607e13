#include "smalti/Dialect/Smalti/IR/Smalti.h"

#include "mlir/IR/DialectImplementation.h"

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

Layout smalti::getLayout(RankedTensorType type) {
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

LogicalResult ConfigAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                                 StringAttr familyName, ArrayRef<int64_t> tile,
                                 ArrayRef<int64_t> subtile,
                                 ArrayRef<int64_t> instruction) {
  if (familyName && !symbolizeKernelFamily(familyName))
    return emitError() << "expected the family \"ukernel\", "
                          "\"cooperative-matrix\" or \"register-tile\", not "
                       << familyName;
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
  auto parseField = [&]() -> ParseResult {
    SMLoc loc = parser.getCurrentLocation();
    StringRef name;
    if (parser.parseKeyword(&name) || parser.parseEqual())
      return failure();
    if (name == "family")
      return parser.parseAttribute(family);
    auto *sizes = llvm::StringSwitch<SmallVector<int64_t> *>(name)
                      .Case("tile", &tile)
                      .Case("subtile", &subtile)
                      .Case("instruction", &instruction)
                      .Default(nullptr);
    if (!sizes)
      return parser.emitError(
          loc, "expected 'family', 'tile', 'subtile' or 'instruction'");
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
                                       ArrayRef(instruction));
}

void ConfigAttr::print(AsmPrinter &printer) const {
  llvm::ListSeparator comma;
  auto printSizes = [&](StringRef name, ArrayRef<int64_t> sizes) {
    if (!sizes.empty())
      printer << StringRef(comma) << name << " = [" << sizes << "]";
  };
  printer << "<";
  if (getFamilyName())
    printer << StringRef(comma) << "family = " << getFamilyName();
  printSizes("tile", getTile());
  printSizes("subtile", getSubtile());
  printSizes("instruction", getInstruction());
  printer << ">";
}
