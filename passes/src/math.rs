//! The `math` operations that some conversion lacks, or has only for some types, in terms of those that all have.

use melior::ir::TypeLike;

use crate::Result;
use crate::mlir::{Code, Ir, Op, Type, TypeExt, ValueExt};
use crate::pipeline::PassOptions;

/// The operations that [`expand`] may rewrite.
pub(crate) const EXPANDED: &[&str] =
    &["math.absi", "math.clampf", "math.ct*", "math.fpowi", "math.ipowi", "math.is*", "math.sincos"];

pub(crate) fn expand(ir: &mut Ir<'_>, _: &PassOptions) -> Result<()> {
    ir.root().walk().into_iter().filter(|op| op.dialect() == "math").try_for_each(|op| expand_one(ir, op))
}

/// `scalar` in every lane of `ty`.
fn splat(code: &mut Code<'_>, ty: Type<'_>, scalar: &str) -> String {
    code.value(format!(
        "arith.constant {} : {}",
        if ty.is_vector() { format!("dense<{scalar}>") } else { scalar.into() },
        ty.to_text()
    ))
}

/// The smallest normal number and infinity, as bits.
fn landmarks(float: Type<'_>) -> Option<[String; 2]> {
    let (sign, fraction) = (1_u64 << (float.bit_width().filter(|&bits| bits <= 64)? - 1), float.fraction_bits()?);
    Some([1 << fraction, (sign - 1) >> fraction << fraction].map(|bits| format!("{bits:#x}")))
}

fn expand_one<'a>(ir: &'a Ir<'_>, op: Op<'a>) -> Result<()> {
    let operands = op.operands();
    let Some(ty) = operands.first().map(|first| first.ty()).filter(|ty| !ty.is_tensor()) else { return Ok(()) };
    let (mut code, text) = (Code::default(), ty.to_text());
    let names: Vec<_> = operands.iter().map(|operand| code.input(*operand)).collect();
    let mut results = Vec::new();
    let last = match (&op.name()["math.".len()..], &names[..]) {
        ("absi", [x]) => {
            let zero = splat(&mut code, ty, "0");
            let negated = code.value(format!("arith.subi {zero}, {x} : {text}"));
            code.value(format!("arith.maxsi {x}, {negated} : {text}"))
        }
        ("clampf", [x, low, high]) => {
            let capped = code.value(format!("arith.minimumf {x}, {high} : {text}"));
            code.value(format!("arith.maximumf {capped}, {low} : {text}"))
        }
        ("ctlz", [x])
            if let Some(bits) =
                ty.element().bit_width().filter(|_| ty.shape().is_some_and(|shape| shape.len() > 1)) =>
        {
            let smeared = (0..bits.next_power_of_two().ilog2()).fold(x.clone(), |value, step| {
                let distance = splat(&mut code, ty, &(1 << step).to_string());
                let shifted = code.value(format!("arith.shrui {value}, {distance} : {text}"));
                code.value(format!("arith.ori {value}, {shifted} : {text}"))
            });
            let ones = splat(&mut code, ty, "-1");
            let leading = code.value(format!("arith.xori {smeared}, {ones} : {text}"));
            code.value(format!("math.ctpop {leading} : {text}"))
        }
        ("cttz", [x]) if ty.is_vector() => {
            let ones = splat(&mut code, ty, "-1");
            let (below, flipped) = (
                code.value(format!("arith.addi {x}, {ones} : {text}")),
                code.value(format!("arith.xori {x}, {ones} : {text}")),
            );
            let trailing = code.value(format!("arith.andi {below}, {flipped} : {text}"));
            code.value(format!("math.ctpop {trailing} : {text}"))
        }
        ("fpowi", [x, n]) if operands[1].ty().to_text() != "i32" => {
            // A large exponent loses its last bit as a float, so the sign is settled separately.
            let (integers, flags) = (operands[1].ty(), with_element(ty, "i1"));
            let wide = with_element(ty, if ty.element().bit_width() < Some(64) { "f32" } else { "f64" });
            let cast = |code: &mut Code<'_>, how: &str, value: &str, from: &str, to: &str| {
                if from == to { value.to_owned() } else { code.value(format!("arith.{how} {value} : {from} to {to}")) }
            };
            let magnitude = code.value(format!("math.absf {x} : {text}"));
            let (base, exponent) = (
                cast(&mut code, "extf", &magnitude, &text, &wide),
                cast(&mut code, "sitofp", n, &integers.to_text(), &wide),
            );
            let power = code.value(format!("math.powf {base}, {exponent} : {wide}"));
            let power = cast(&mut code, "truncf", &power, &wide, &text);
            let (is_odd, signed) = (
                cast(&mut code, "trunci", n, &integers.to_text(), &flags),
                code.value(format!("math.copysign {power}, {x} : {text}")),
            );
            code.value(format!("arith.select {is_odd}, {signed}, {power} : {flags}, {text}"))
        }
        ("ipowi", [x, n]) if let Some(bits @ 2..) = ty.element().bit_width() => {
            integer_power(&mut code, ty, bits, x, n)
        }
        ("isnan", [x]) => code.value(format!("arith.cmpf uno, {x}, {x} : {text}")),
        (test @ ("isinf" | "isfinite" | "isnormal"), [x])
            if let Some([smallest, infinity]) = landmarks(ty.element()) =>
        {
            let (magnitude, infinity) =
                (code.value(format!("math.absf {x} : {text}")), splat(&mut code, ty, &infinity));
            let holds = code.value(format!(
                "arith.cmpf {}, {magnitude}, {infinity} : {text}",
                if test == "isinf" { "oeq" } else { "olt" }
            ));
            if test != "isnormal" {
                return code.replace(ir, op, &[&holds]);
            }
            let smallest = splat(&mut code, ty, &smallest);
            let is_large = code.value(format!("arith.cmpf oge, {magnitude}, {smallest} : {text}"));
            code.value(format!("arith.andi {holds}, {is_large} : {}", with_element(ty, "i1")))
        }
        ("sincos", [x]) if ty.is_vector() => {
            results.push(code.value(format!("math.sin {x} : {text}")));
            code.value(format!("math.cos {x} : {text}"))
        }
        _ => return Ok(()),
    };
    code.replace(ir, op, &results.iter().chain([&last]).map(String::as_str).collect::<Vec<_>>())
}

/// Squares and multiplies, bit by bit of the exponent. A negative one gives 0, except for a base of 1 or -1.
fn integer_power(code: &mut Code<'_>, ty: Type<'_>, bits: u32, base: &str, exponent: &str) -> String {
    let (text, flags) = (ty.to_text(), with_element(ty, "i1"));
    let ([zero, one, two], [start, step, end]) =
        (["0", "1", "2"].map(|n| splat(code, ty, n)), [0, 1, bits.into()].map(|n| code.index(n)));
    code.line(format!(
        "%power:3 = scf.for %bit = {start} to {end} step {step}
             iter_args(%product = {one}, %square = {base}, %rest = {exponent}) -> ({text}, {text}, {text}) {{
           %odd = arith.trunci %rest : {text} to {flags}
           %factor = arith.select %odd, %square, {one} : {flags}, {text}
           %next_product = arith.muli %product, %factor : {text}
           %next_square = arith.muli %square, %square : {text}
           %next_rest = arith.shrui %rest, {one} : {text}
           scf.yield %next_product, %next_square, %next_rest : {text}, {text}, {text}
         }}
         %shifted = arith.addi {base}, {one} : {text}
         %large = arith.cmpi ugt, %shifted, {two} : {text}
         %negative = arith.cmpi slt, {exponent}, {zero} : {text}
         %vanishes = arith.andi %large, %negative : {flags}"
    ));
    code.value(format!("arith.select %vanishes, {zero}, %power#0 : {flags}, {text}"))
}

/// The text of `ty`, a scalar or a vector, with another element type.
pub(crate) fn with_element(ty: Type<'_>, element: &str) -> String {
    let sizes: String = ty.shape().into_iter().flatten().map(|size| format!("{}x", size.unwrap_or(1))).collect();
    if ty.is_vector() { format!("vector<{sizes}{element}>") } else { element.to_owned() }
}
