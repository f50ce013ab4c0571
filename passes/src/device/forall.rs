//! `scf.forall` loops that are mapped to blocks or threads. Upstream's passes ignore the mapping, so that every
//! thread would run every iteration.

use melior::ir::TypeLike;

use crate::mlir::{AttributeExt, Code, Ir, Op, Value, ValueExt};
use crate::pipeline::PassOptions;
use crate::{Kind, Result, bail};

const DIMENSIONS: [&str; 3] = ["x", "y", "z"];
/// A block's size when the loops in it do not suggest one.
const DEFAULT_THREADS: i64 = 128;

/// For each induction variable, `("block" | "thread", dimension)`. Empty for a loop that is not mapped.
fn mapping(op: Op<'_>) -> Result<Vec<(&'static str, usize)>> {
    let entries = op.attribute("mapping").and_then(AttributeExt::as_array).unwrap_or_default();
    let decode = |text: String| {
        let mut known =
            ["block", "thread"].into_iter().flat_map(|level| (0..3).map(move |dimension| (level, dimension)));
        known.find(|&(level, dimension)| text == format!("#gpu.{level}<{}>", DIMENSIONS[dimension])).ok_or_else(|| {
            let error = op.error(Kind::Unsupported, format!("`scf.forall` cannot be mapped to {text}"));
            error.help("map it to #gpu.block or #gpu.thread, in x, y or z").into()
        })
    };
    entries.into_iter().map(|entry| decode(entry.to_text())).collect()
}

/// The lower bounds, upper bounds and steps, as names in `code`.
fn bounds<'a>(code: &mut Code<'a>, op: Op<'a>) -> Vec<[String; 3]> {
    let groups = ["staticLowerBound", "staticUpperBound", "staticStep"].into_iter().zip(op.operand_groups());
    let columns = groups.map(|(name, dynamic)| {
        let mut dynamic = dynamic.into_iter();
        let sizes = op.attribute(name).and_then(AttributeExt::as_integers).unwrap_or_default();
        let name = |size| match (size == i64::MIN).then(|| dynamic.next()).flatten() {
            Some(value) => code.input(value),
            None => code.value(format!("arith.constant {size} : index")),
        };
        sizes.into_iter().map(name).collect::<Vec<_>>()
    });
    let columns: Vec<_> = columns.collect();
    (0..op.arguments().len()).map(|row| [0, 1, 2].map(|column| columns[column][row].clone())).collect()
}

pub(crate) fn distribute_forall(ir: &mut Ir<'_>, _: &PassOptions) -> Result<()> {
    let mut loops = Vec::new();
    for op in ir.root().find("scf.forall") {
        let mapping = mapping(op)?;
        if op.results().iter().any(|result| result.ty().is_tensor()) && !mapping.is_empty() {
            bail!(
                op.error(Kind::Unsupported, "a mapped `scf.forall` must work on memrefs")
                    .help("bufferize the program first")
            );
        }
        loops.extend((!mapping.is_empty()).then_some((op, mapping)));
    }
    for (op, mapping) in &loops {
        let is_related = |other: Op<'_>| {
            other == *op || other.ancestors().any(|it| it == *op) || op.ancestors().any(|it| it == other)
        };
        let related: Vec<_> = loops.iter().filter(|(other, _)| is_related(*other)).collect();
        if !op.ancestors().any(|it| matches!(it.name(), "gpu.launch" | "gpu.module")) {
            wrap_in_launch(ir, *op, mapping, &related)?;
        }
        let used: Vec<_> = related.iter().flat_map(|(_, mapping)| mapping).copied().collect();
        let in_thread_loop =
            related.iter().any(|(other, mapping)| op.ancestors().any(|it| it == *other) && has_threads(mapping));
        distribute(ir, *op, mapping, &used, has_threads(mapping) && !in_thread_loop)?;
    }
    Ok(())
}

fn has_threads(mapping: &[(&str, usize)]) -> bool {
    mapping.iter().any(|(level, _)| *level == "thread")
}

type Mapped<'a> = (Op<'a>, Vec<(&'static str, usize)>);

/// The loops stride over the grid, so the sizes chosen here affect only speed.
fn wrap_in_launch<'a>(ir: &'a Ir<'_>, op: Op<'a>, mapping: &[(&str, usize)], nest: &[&Mapped<'a>]) -> Result<()> {
    let mut threads = [1; 3];
    for (inner, mapping) in nest {
        let ends = inner.attribute("staticUpperBound").and_then(AttributeExt::as_integers).unwrap_or_default();
        for (&(_, dimension), end) in mapping.iter().zip(ends).filter(|((level, _), _)| *level == "thread") {
            threads[dimension] = threads[dimension].max(if end == i64::MIN { DEFAULT_THREADS } else { end });
        }
    }
    let mut room = super::MAX_BLOCK_SIZE;
    let mut code = Code::default();
    let threads = [(0, room), (1, room), (2, 64)].map(|(dimension, limit)| {
        let size = threads[dimension].min(room).min(limit);
        room /= size;
        code.index(size as u64)
    });
    let one = code.index(1);
    let mut blocks = [(); 3].map(|()| one.clone());
    for (&(level, dimension), [start, end, step]) in mapping.iter().zip(bounds(&mut code, op)) {
        if level == "block" {
            let span = code.value(format!("arith.subi {end}, {start} : index"));
            let count = code.value(format!("arith.ceildivsi {span}, {step} : index"));
            let count = code.value(format!("arith.maxsi {count}, {one} : index"));
            let limit = code.index(if dimension == 0 { 1 << 21 } else { 65535 });
            blocks[dimension] = code.value(format!("arith.minsi {count}, {limit} : index"));
        }
    }
    let ([gx, gy, gz], [bx, by, bz]) = (blocks, threads);
    code.line(format!(
        "gpu.launch blocks(%b0, %b1, %b2) in (%g0 = {gx}, %g1 = {gy}, %g2 = {gz})
                    threads(%t0, %t1, %t2) in (%s0 = {bx}, %s1 = {by}, %s2 = {bz}) {{ gpu.terminator }}"
    ));
    code.insert_before(ir, op, &[])?;
    let launch =
        op.parent().into_iter().flat_map(|parent| parent.find("gpu.launch")).find(|launch| launch.next() == Some(op));
    launch.into_iter().flat_map(Op::children).for_each(|terminator| ir.move_before(op, terminator));
    Ok(())
}

/// Makes each block or thread start at its own index and step by their number.
fn distribute<'a>(
    ir: &'a Ir<'_>,
    op: Op<'a>,
    mapping: &[(&str, usize)],
    used: &[(&str, usize)],
    synchronize: bool,
) -> Result<()> {
    let mut code = Code::default();
    let zero = code.index(0);
    // Along a dimension that no loop of the nest uses, only index 0 works.
    let mut works = code.value("arith.constant true");
    for (level, dimension) in mapping.iter().flat_map(|(level, _)| (0..3).map(move |dimension| (*level, dimension))) {
        if !used.contains(&(level, dimension)) {
            let id = code.value(format!("gpu.{level}_id {}", DIMENSIONS[dimension]));
            let is_first = code.value(format!("arith.cmpi eq, {id}, {zero} : index"));
            works = code.value(format!("arith.andi {works}, {is_first} : i1"));
        }
    }
    let mut columns = [(); 3].map(|()| Vec::new());
    for (&(level, dimension), [start, end, step]) in mapping.iter().zip(bounds(&mut code, op)) {
        let id = code.value(format!("gpu.{level}_id {}", DIMENSIONS[dimension]));
        let count = code.value(format!(
            "gpu.{}_dim {}",
            if level == "block" { "grid" } else { "block" },
            DIMENSIONS[dimension]
        ));
        let offset = code.value(format!("arith.muli {id}, {step} : index"));
        columns[0].push(code.value(format!("arith.addi {start}, {offset} : index")));
        columns[1].push(code.value(format!("arith.select {works}, {end}, {start} : index")));
        columns[2].push(code.value(format!("arith.muli {step}, {count} : index")));
    }
    let outputs: Vec<_> = columns.iter().flatten().map(|name| (name.as_str(), "index")).collect();
    let operands: Vec<Value<'_>> = code.insert_before(ir, op, &outputs)?;
    op.set_operands(&operands);
    let rank = mapping.len();
    op.set("operandSegmentSizes", ir.attributes().i32s(&[rank as i32, rank as i32, rank as i32, 0]));
    let dynamic = ir.attributes().parse(&format!("array<i64: {}>", vec![i64::MIN.to_string(); rank].join(", ")))?;
    ["staticLowerBound", "staticUpperBound", "staticStep"].into_iter().for_each(|name| op.set(name, dynamic));
    op.remove("mapping");
    if let Some(next) = op.next().filter(|_| synchronize) {
        let mut barrier = Code::default();
        barrier.line("gpu.barrier");
        barrier.insert_before(ir, next, &[])?;
    }
    Ok(())
}
