#include "affine_sums.h"

#include "mlir/CAPI/IR.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/IR/IntegerSet.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Interfaces/ViewLikeInterface.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace {
AffineBinaryOpExpr ofKind(AffineExpr expression, AffineExprKind kind) {
  return expression && expression.getKind() == kind ? cast<AffineBinaryOpExpr>(expression) : nullptr;
}

/// Whether it is `(e floordiv q) * q - 1`.
bool isMistakable(AffineExpr expression) {
  AffineBinaryOpExpr sum = ofKind(expression, AffineExprKind::Add);
  AffineBinaryOpExpr product = sum ? ofKind(sum.getLHS(), AffineExprKind::Mul) : nullptr;
  AffineBinaryOpExpr quotient = product ? ofKind(product.getLHS(), AffineExprKind::FloorDiv) : nullptr;
  return quotient && quotient.getRHS() == product.getRHS() && sum.getRHS() == -1;
}

AffineExpr combine(AffineExprKind kind, AffineExpr left, AffineExpr right) {
  if (kind == AffineExprKind::Add && isMistakable(right))
    return (left + cast<AffineBinaryOpExpr>(right).getLHS()) - 1;
  return getAffineBinaryOpExpr(kind, left, right);
}

bool isNameCharacter(char character) { return llvm::isAlnum(character) || StringRef("_$.%#").contains(character); }

/// Reads affine expressions from text. Each name is a symbol, and text that is no expression gives null.
class Reader {
  MLIRContext *context;
  SmallVector<StringRef> names;

  bool take(StringRef mark) {
    rest = rest.ltrim();
    bool isPartOfName = isNameCharacter(mark[0]) && rest.take_while(isNameCharacter) != mark;
    return !isPartOfName && rest.consume_front(mark);
  }

  AffineExpr operand() {
    if (take("-")) {
      AffineExpr negated = operand();
      return negated ? -negated : nullptr;
    }
    if (take("(")) {
      AffineExpr inner = sum();
      return take(")") ? inner : nullptr;
    }
    StringRef word =
        rest.starts_with("symbol(") ? rest.take_front(rest.find(')') + 1) : rest.take_while(isNameCharacter);
    if (word.empty())
      return nullptr;
    rest = rest.drop_front(word.size());
    if (int64_t number; llvm::isDigit(word[0]))
      return word.getAsInteger(word.starts_with("0x") ? 0 : 10, number) ? nullptr
                                                                        : getAffineConstantExpr(number, context);
    if (!llvm::is_contained(names, word))
      names.push_back(word);
    return getAffineSymbolExpr(llvm::find(names, word) - names.begin(), context);
  }

  AffineExpr sum() {
    AffineExpr total = term();
    while (total) {
      bool subtracts = take("-");
      if (!subtracts && !take("+"))
        break;
      AffineExpr next = term();
      total = next ? combine(AffineExprKind::Add, total, subtracts ? -next : next) : nullptr;
    }
    return total;
  }

  /// The operators, of which all but the first bind a term.
  static constexpr std::pair<StringLiteral, AffineExprKind> operators[] = {
      {"+", AffineExprKind::Add},           {"*", AffineExprKind::Mul},   {"floordiv", AffineExprKind::FloorDiv},
      {"ceildiv", AffineExprKind::CeilDiv}, {"mod", AffineExprKind::Mod},
  };

public:
  StringRef rest;

  Reader(StringRef text, MLIRContext *context) : context(context), rest(text) {}

  AffineExpr term() {
    AffineExpr product = operand();
    while (product) {
      auto *next = llvm::find_if(llvm::drop_begin(operators), [&](auto &entry) { return take(entry.first); });
      if (next == std::end(operators))
        break;
      AffineExpr factor = operand();
      product = factor ? combine(next->second, product, factor) : nullptr;
    }
    return product;
  }

  /// The text of an expression that this has read.
  std::string spell(AffineExpr expression) const {
    if (auto constant = dyn_cast<AffineConstantExpr>(expression))
      return std::to_string(constant.getValue());
    if (auto symbol = dyn_cast<AffineSymbolExpr>(expression))
      return names[symbol.getPosition()].str();
    auto pair = cast<AffineBinaryOpExpr>(expression);
    StringRef mark = llvm::find_if(operators, [&](auto &entry) { return entry.second == pair.getKind(); })->first;
    return "(" + spell(pair.getLHS()) + " " + mark.str() + " " + spell(pair.getRHS()) + ")";
  }
};

/// The length of the string or the comment that `text` starts with, or 0.
size_t lengthOfProse(StringRef text) {
  if (text.starts_with("//"))
    return std::min(text.find_first_of("\r\n"), text.size());
  if (!text.starts_with("\""))
    return 0;
  size_t length = 1;
  while (length < text.size() && text[length] != '"')
    length += text[length] == '\\' ? 2 : 1;
  return std::min(length + 1, text.size());
}

bool endsWithOperand(StringRef text) {
  text = text.rtrim();
  return !text.empty() && (text.back() == ')' || isNameCharacter(text.back())) && !text.ends_with(" mod") &&
         !text.ends_with("floordiv") && !text.ends_with("ceildiv");
}

/// Composes maps as MLIR would, with a symbol for each value that no `affine.apply` gives.
class Composer {
  DenseMap<Value, AffineExpr> composed;

  AffineExpr substitute(AffineExpr expression, ValueRange dimensions, ValueRange symbols) {
    if (auto dimension = dyn_cast<AffineDimExpr>(expression))
      return expressionOf(dimensions[dimension.getPosition()]);
    if (auto symbol = dyn_cast<AffineSymbolExpr>(expression))
      return expressionOf(symbols[symbol.getPosition()]);
    auto pair = dyn_cast<AffineBinaryOpExpr>(expression);
    if (!pair)
      return expression;
    AffineExpr left = substitute(pair.getLHS(), dimensions, symbols);
    AffineExpr right = substitute(pair.getRHS(), dimensions, symbols);
    isAtRisk |= pair.getKind() == AffineExprKind::Add && (isMistakable(left) || isMistakable(right));
    return combine(pair.getKind(), left, right);
  }

  AffineExpr expressionOf(Value value) {
    if (APInt number; matchPattern(value, m_ConstantInt(&number)))
      return getAffineConstantExpr(number.getSExtValue(), value.getContext());
    return composed.try_emplace(value, getAffineSymbolExpr(composed.size(), value.getContext())).first->second;
  }

  void visit(ArrayRef<AffineExpr> expressions, unsigned dimensions, ValueRange operands) {
    for (AffineExpr expression : expressions)
      substitute(expression, operands, operands.drop_front(dimensions));
  }

  void visit(AffineMap map, ValueRange operands) { visit(map.getResults(), map.getNumDims(), operands); }

public:
  bool isAtRisk = false;

  /// Operations must be visited in the order in which they run.
  void visit(Operation *op) {
    using namespace affine;
    if (auto apply = dyn_cast<AffineApplyOp>(op)) {
      AffineExpr result = substitute(apply.getMap().getResult(0), apply.getDimOperands(), apply.getSymbolOperands());
      composed[apply] = result;
      // The lowerings of these add their offsets to others with maps of their own.
      auto addsOffsets = [](Operation *user) {
        return isa<ViewLikeOpInterface>(user) || user->getName().getStringRef().starts_with("vector.transfer");
      };
      isAtRisk |= isMistakable(result) && llvm::any_of(op->getUsers(), addsOffsets);
    } else if (isa<AffineMinOp, AffineMaxOp>(op)) {
      visit(op->getAttrOfType<AffineMapAttr>("map").getValue(), op->getOperands());
    } else if (auto read = dyn_cast<AffineReadOpInterface>(op)) {
      visit(read.getAffineMap(), read.getMapOperands());
    } else if (auto write = dyn_cast<AffineWriteOpInterface>(op)) {
      visit(write.getAffineMap(), write.getMapOperands());
    } else if (auto branch = dyn_cast<AffineIfOp>(op)) {
      visit(branch.getIntegerSet().getConstraints(), branch.getIntegerSet().getNumDims(), op->getOperands());
    } else if (auto loop = dyn_cast<AffineForOp>(op)) {
      visit(loop.getLowerBoundMap(), loop.getLowerBoundOperands());
      visit(loop.getUpperBoundMap(), loop.getUpperBoundOperands());
    } else if (auto loops = dyn_cast<AffineParallelOp>(op)) {
      visit(loops.getLowerBoundsMap(), loops.getLowerBoundsOperands());
      visit(loops.getUpperBoundsMap(), loops.getUpperBoundsOperands());
    }
  }
};
} // namespace

std::optional<std::string> gpu_opt::respellAffineSums(StringRef text, MLIRContext *context) {
  if (!text.contains("floordiv"))
    return std::nullopt;
  std::string respelled;
  size_t copied = 0;
  for (size_t at = 0; at < text.size();) {
    if (size_t length = lengthOfProse(text.drop_front(at))) {
      at += length;
      continue;
    }
    size_t sign = at++;
    if ((text[sign] != '+' && text[sign] != '-') || !endsWithOperand(text.take_front(sign)))
      continue;
    Reader reader(text.drop_front(at), context);
    AffineExpr term = reader.term();
    if (term && text[sign] == '-')
      term = -term;
    if (!isMistakable(term))
      continue;
    at = text.size() - reader.rest.size();
    respelled += text.slice(copied, sign);
    respelled += "+ " + reader.spell(cast<AffineBinaryOpExpr>(term).getLHS()) + " - 1";
    // Later lines keep their numbers.
    respelled.append(text.slice(sign, at).count('\n'), '\n');
    copied = at;
  }
  return copied ? std::optional(respelled + text.drop_front(copied).str()) : std::nullopt;
}

/// Whether composing the affine maps in `root`, which must have been verified, could build such a sum.
extern "C" bool gpuOptOperationMayComposeWrongly(MlirOperation root) {
  if (!unwrap(root)->getContext()->getLoadedDialect("affine"))
    return false;
  Composer composer;
  unwrap(root)->walk<WalkOrder::PreOrder>([&](Operation *op) { composer.visit(op); });
  return composer.isAtRisk;
}
