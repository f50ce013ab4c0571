//! Operations on numbers: by themselves, in the body of an operation on elements, or on whole tensors.

use std::rc::Rc;

use gpu_opt_passes::mlir::{self, AffineExpr, Attribute, AttributeExt, Effect, Op, TypeExt, ValueExt, quote};
use gpu_opt_passes::{Result, bail};
use melior::ir::TypeLike;

use super::{Element, Importer, element_type, is_tensor, unsupported};
use crate::expr::{self, Expr, Loop, Operation};
use crate::graph::Value;
use crate::ty::Ty;

/// The `index` dialect's operations, with their twins in `arith`.
#[rustfmt::skip]
const TWINS: [(&str, &str); 22] = [
    ("add", "addi"), ("sub", "subi"), ("mul", "muli"), ("divs", "divsi"), ("divu", "divui"), ("rems", "remsi"),
    ("remu", "remui"), ("ceildivs", "ceildivsi"), ("ceildivu", "ceildivui"), ("floordivs", "floordivsi"),
    ("maxs", "maxsi"), ("maxu", "maxui"), ("mins", "minsi"), ("minu", "minui"), ("shl", "shli"), ("shrs", "shrsi"),
    ("shru", "shrui"), ("and", "andi"), ("or", "ori"), ("xor", "xori"), ("casts", "index_cast"), ("castu", "index_castui"),
];

/// The number in `attribute`, as a `ty`.
pub(super) fn number(attribute: Attribute<'_>, ty: Ty) -> Option<Expr> {
    if let Some(value) = attribute.as_float() {
        return Some(Expr::float(ty, value));
    }
    match attribute.to_text().split(' ').next()? {
        "true" => Some(true.into()),
        "false" => Some(false.into()),
        digits => {
            Some(Expr::integer(ty, digits.parse().or_else(|_| digits.parse::<u128>().map(|it| it as i128)).ok()?))
        }
    }
}

/// `operands` are the dimensions, and then the symbols.
pub(super) fn affine(formula: &AffineExpr, operands: &[Expr]) -> Expr {
    let AffineExpr::Binary(name, sides) = formula else {
        return match *formula {
            AffineExpr::Operand(position) => operands[position],
            AffineExpr::Constant(value) => value.into(),
            AffineExpr::Binary(..) => 0.into(),
        };
    };
    let [left, right] = [0, 1].map(|side| affine(&sides[side], operands));
    match *name {
        "+" => left + right,
        "*" => left * right,
        "mod" => left.modulo(right),
        "floordiv" => left.over(right),
        _ => left.over_rounded_up(right),
    }
}

/// Its attributes as text, without those that hold nothing. Both sides of a choice are computed, so an overflow must
/// not make poison.
fn attributes_of(op: Op<'_>) -> Rc<str> {
    let texts = op.attributes().into_iter().map(|(name, value)| (name, value.to_text()));
    let own = texts.filter(|(name, text)| !text.ends_with("<none>") && !name.contains('.') && name != "overflowFlags");
    let spell = |name: String| if name.chars().all(char::is_alphanumeric) { name } else { quote(name) };
    own.map(|(name, text)| format!("{} = {text}", spell(name))).collect::<Vec<_>>().join(", ").into()
}

/// `select(size == 1, 0, index)`, which is how a front end broadcasts a dynamic size, is the index if that is below it.
fn broadcast_index(condition: Expr, then: Expr, index: Expr) -> Option<Expr> {
    let test = condition.as_operation().filter(|test| test.test() == Some("eq"))?;
    (test.operands[1] == 1.into() && then == 0.into() && index.is_within(test.operands[0])).then_some(index)
}

/// An operation of `arith` on indices, in the form in which addresses can be compared.
fn on_indices(name: &str, operands: &[Expr]) -> Option<Expr> {
    let is_plain = |left: Expr, right: Expr| left.range().0 >= 0 && left.range().1 < i64::MAX && right.range().0 >= 0;
    match (name, operands) {
        ("arith.addi", &[left, right]) => Some(left + right),
        ("arith.subi", &[left, right]) => Some(left - right),
        ("arith.muli", &[left, right]) => Some(left * right),
        ("arith.minsi", &[left, right]) => Some(left.least(right)),
        ("arith.maxsi", &[left, right]) => Some(left.greatest(right)),
        ("arith.divsi" | "arith.divui" | "arith.floordivsi", &[left, right]) if is_plain(left, right) => {
            Some(left.over(right))
        }
        ("arith.remsi" | "arith.remui", &[left, right]) if is_plain(left, right) => Some(left.modulo(right)),
        ("arith.select", &[condition, then, otherwise]) => broadcast_index(condition, then, otherwise),
        _ => None,
    }
}

impl<'a> Importer<'a, '_> {
    /// The results of `op`, or `None` unless it is a pure operation on numbers.
    pub(super) fn scalar_operation(&mut self, op: Op<'a>) -> Result<Option<Vec<Expr>>> {
        let is_number = |value: &mlir::Value<'_>| Ty::parse(&value.ty().to_text()) != Ty::Other;
        let is_known =
            matches!(op.dialect(), "arith" | "math" | "complex" | "index" | "affine" | "ub" | "builtin" | "llvm");
        if !is_known
            || op.has_body()
            || op.effect() != Effect::None
            || !op.operands().iter().chain(&op.results()).all(is_number)
        {
            return Ok(None);
        }
        let operands = self.scalars(&op.operands())?;
        self.apply(op, operands).map(Some)
    }

    /// What `op` makes of `operands`, which stand for its own or for their elements.
    fn apply(&mut self, op: Op<'a>, operands: Vec<Expr>) -> Result<Vec<Expr>> {
        let types = op.results().into_iter().map(|result| element_type(op, result.ty())).collect::<Result<Vec<_>>>()?;
        let Some(&ty) = types.first() else { return Ok(Vec::new()) };
        let twin = TWINS.iter().find(|(own, _)| op.name().strip_prefix("index.") == Some(own));
        let name = twin.map_or(op.name().to_owned(), |(_, twin)| format!("arith.{twin}"));
        let unreadable = || unsupported(op, "its attribute cannot be read");
        let formulas = || {
            let formulas = op.attribute("map").and_then(AttributeExt::as_affine_map).ok_or_else(unreadable)?;
            Ok::<_, gpu_opt_passes::Diagnostic>(formulas.into_iter().map(|formula| affine(&formula, &operands)))
        };
        let result = match (&*name, &operands[..]) {
            ("arith.constant" | "index.constant" | "index.bool.constant" | "llvm.mlir.constant", _) => {
                op.attribute("value").and_then(|value| number(value, ty)).ok_or_else(unreadable)?
            }
            ("ub.poison", _) => Expr::zero(ty),
            ("index.sizeof", _) => 64.into(),
            ("index.cmp", &[left, right]) => {
                left.compare(&op.attribute("pred").ok_or_else(unreadable)?.keyword(), right)
            }
            ("arith.index_cast", &[operand]) => self.index_cast(operand, ty),
            ("arith.index_castui", &[operand]) => operand.resized(ty, false),
            ("builtin.unrealized_conversion_cast", &[operand]) if types == [operand.ty()] => operand,
            ("affine.apply" | "affine.min", _) => formulas()?.reduce(Expr::least).ok_or_else(unreadable)?,
            ("affine.max", _) => formulas()?.reduce(Expr::greatest).ok_or_else(unreadable)?,
            _ if matches!(op.dialect(), "affine" | "builtin") => {
                bail!(unsupported(op, "it is not supported beside tensors"))
            }
            _ if op.results()[0].ty().element().is_index()
                && let Some(index) = on_indices(&name, &operands) =>
            {
                index
            }
            _ => {
                let attributes = attributes_of(op);
                let guard = self.element.as_ref().map_or(true.into(), |element| element.guard);
                let operation =
                    Operation { name: name.into(), attributes, operands, results: types.clone(), result: 0 };
                let result = |result| Expr::of(Operation { result, ..operation.clone() }).itself_under(guard);
                return Ok((0..types.len()).map(result).collect());
            }
        };
        Ok(vec![result])
    }

    /// JAX passes sizes through `i32`. One that comes back is checked to be the same, and is then known to be.
    fn index_cast(&mut self, operand: Expr, to: Ty) -> Expr {
        let cast = operand.resized(to, true);
        match operand.operands_of("arith.trunci") {
            Some([size])
                if to == Ty::INDEX
                    && size.ty() == to
                    && operand.ty() == Ty::I32
                    && self.element.is_none()
                    && !size.reads_memory()
                    && size.range().0 >= 0 =>
            {
                self.assert(cast.compare("eq", size), "a size does not fit in the 32 bits that the program gives it");
                size
            }
            _ => cast,
        }
    }

    /// An operation of `arith`, `math` or `complex` on whole tensors.
    pub(super) fn elementwise(&mut self, op: Op<'a>) -> Result<Vec<Value>> {
        let operands = op.operands().into_iter().map(|operand| self.value(operand)).collect::<Result<Vec<_>>>()?;
        let mut shapes = op
            .operands()
            .into_iter()
            .filter(is_tensor)
            .map(|it| Ok(self.shape(self.tensor(it)?)))
            .collect::<Result<Vec<_>>>()?;
        let Some(mut shape) = shapes.pop().filter(|_| op.results().iter().all(is_tensor)) else {
            bail!(unsupported(op, "it does not take tensors to tensors"));
        };
        for other in shapes {
            if other.len() != shape.len() {
                bail!(unsupported(op, "its operands' ranks differ"));
            }
            shape = shape.into_iter().zip(other).map(|(one, other)| self.same_size(one, other)).collect();
        }
        let mut results = Vec::new();
        for number in 0..op.results().len() {
            results.push(Value::Tensor(self.map(shape.clone(), |importer, indices| {
                let element = |operand: &Value| match *operand {
                    Value::Tensor(tensor) => importer.read(tensor, indices),
                    Value::Scalar(scalar) => scalar,
                };
                let elements = operands.iter().map(element).collect();
                Ok(importer.apply(op, elements)?[number])
            })?));
        }
        Ok(results)
    }

    /// Reads the body of `op`, which computes elements of `arguments`, where `linalg.index` gives `indices`. Returns
    /// what it yields, and a function that adds its assertions to a value.
    pub(super) fn element_body(
        &mut self,
        op: Op<'a>,
        arguments: &[Expr],
        indices: &[Expr],
    ) -> Result<(Vec<Expr>, Assertions)> {
        let outer =
            self.element.replace(Element { indices: indices.into(), guard: true.into(), assertions: Vec::new() });
        let results = self.scalar_block(&super::control::only_block(op)?, arguments);
        let own = std::mem::replace(&mut self.element, outer);
        Ok((results?, Assertions(own.map_or(Vec::new(), |element| element.assertions))))
    }

    fn scalar_block(&mut self, ops: &[Op<'a>], arguments: &[Expr]) -> Result<Vec<Expr>> {
        for (name, &value) in
            ops.first().map_or(Vec::new(), |op| op.arguments_of_its_block()).into_iter().zip(arguments)
        {
            self.bind(name, Value::Scalar(value));
        }
        let results = self.block(ops)?;
        self.scalars(&results)
    }

    fn guard(&self) -> Expr {
        self.element.as_ref().map_or(true.into(), |element| element.guard)
    }

    fn set_guard(&mut self, guard: Expr) {
        if let Some(element) = &mut self.element {
            element.guard = guard;
        }
    }

    /// An operation in the body of one on elements.
    pub(super) fn in_element(&mut self, op: Op<'a>) -> Result<Vec<Value>> {
        let operands = op.operands();
        let results = match op.name() {
            "linalg.index" => {
                let dimension = op.attribute("dim").and_then(AttributeExt::as_integer).unwrap_or(0) as usize;
                Vec::from_iter(self.element.as_ref().and_then(|element| element.indices.get(dimension).copied()))
            }
            "tensor.extract" => {
                vec![self.extract(self.guard(), self.tensor(operands[0])?, &self.scalars(&operands[1..])?)]
            }
            "tensor.dim" | "tensor.rank" => return Ok(vec![self.tensor_operation(op)?]),
            "arith.constant" if op.results().iter().any(is_tensor) => {
                return Ok(vec![Value::Tensor(self.constant(op)?)]);
            }
            "func.call" => return self.call(op),
            "cf.assert" => {
                let holds = self.guard().negated().or(self.scalar(operands[0])?);
                let message = self.located(&op.attribute("msg").and_then(AttributeExt::as_string).unwrap_or_default());
                if let Some(element) = &mut self.element {
                    element.assertions.push((holds, message, self.place.clone()));
                }
                Vec::new()
            }
            "scf.if" => self.scalar_choice(op)?,
            "scf.for" => self.scalar_loop(op)?,
            _ => {
                self.scalar_operation(op)?.ok_or_else(|| unsupported(op, "it cannot be part of a tensor's element"))?
            }
        };
        Ok(results.into_iter().map(Value::Scalar).collect())
    }

    /// A GPU's driver gives no line for a failed assertion, so its message has one.
    pub(super) fn located(&self, message: &str) -> Rc<str> {
        self.place.as_ref().map_or(message.into(), |at| format!("{message}, at line {}", at.line).into())
    }

    fn scalar_choice(&mut self, op: Op<'a>) -> Result<Vec<Expr>> {
        let condition = self.scalar(op.operands()[0])?;
        let outer = self.guard();
        let mut sides = Vec::new();
        for (ops, is_taken) in op.blocks().into_iter().zip([condition, condition.negated()]) {
            self.set_guard(outer.and(is_taken));
            sides.push(self.scalar_block(&ops, &[])?);
        }
        self.set_guard(outer);
        Ok((0..op.results().len()).map(|number| condition.select(sides[0][number], sides[1][number])).collect())
    }

    fn scalar_loop(&mut self, op: Op<'a>) -> Result<Vec<Expr>> {
        let operands = self.scalars(&op.operands())?;
        let is_signed = !op.has("unsignedCmp");
        let [start, end, step] = [0, 1, 2].map(|position| operands[position].resized(Ty::INDEX, is_signed));
        let count = self.guard().select((end - start).over_rounded_up(step.greatest(1)).greatest(0), 0.into());
        let counter = if count.has_variables() { Expr::variable(Ty::INDEX) } else { Expr::axis(count) };
        let firsts = operands[3..].to_vec();
        let carried: Vec<_> = firsts.iter().map(|first| Expr::variable(first.ty())).collect();
        let arguments = [&[(start + counter * step).resized(operands[0].ty(), is_signed)], &carried[..]].concat();
        let indices = self.element.as_ref().map_or(Vec::new(), |element| element.indices.clone());
        let (steps, assertions) = self.element_body(op, &arguments, &indices)?;
        let steps = steps.into_iter().map(|step| assertions.guarding(step)).collect();
        Ok(Expr::looped(Loop { counter, count, carried, firsts, steps }))
    }
}

/// What a body asserts.
pub(super) struct Assertions(Vec<(Expr, Rc<str>, expr::Place)>);

impl Assertions {
    /// `value`, once they have been checked in order.
    pub fn guarding(&self, mut value: Expr) -> Expr {
        for (holds, message, place) in self.0.iter().rev() {
            let outer = expr::set_place(place.clone());
            value = value.checked(*holds, message);
            expr::set_place(outer);
        }
        value
    }

    pub fn depend_on(&self, variables: &[Expr]) -> bool {
        self.0.iter().any(|(holds, ..)| variables.iter().any(|&variable| holds.depends_on(variable)))
    }
}
