//! Writes loads and stores. Those of neighbouring elements become one of up to 16 bytes.

use std::collections::HashMap;
use std::rc::Rc;

use super::writer::{Name, Writer};
use crate::expr::{Expr, Kind, Tensor};
use crate::ty::{Ty, WIDEST};

/// An array in workgroup memory.
pub struct Array {
    name: Name,
    memref: String,
    ty: Ty,
}

/// The type of `count` elements in memory, and the alignment that they have.
fn access_of(ty: Ty, count: usize) -> (String, i64) {
    let stored = ty.stored_as();
    let text = if count == 1 { stored.to_string() } else { format!("vector<{count}x{stored}>") };
    (text, (ty.size() * count as i64).min(WIDEST))
}

/// The loads in `roots` that can be made together, each group in order.
pub fn runs_in(roots: &[Expr]) -> Vec<Rc<[Expr]>> {
    let mut loads = Vec::new();
    for load in Expr::parts_of(roots) {
        if let Kind::Load { tensor, offset, guard } = *load.kind() {
            let (varying, constant) = offset.split_constant();
            loads.push(((tensor, guard, varying), constant, load));
        }
    }
    let mut unused: HashMap<_, _> = loads.iter().map(|&(family, constant, load)| ((family, constant), load)).collect();
    let mut runs = Vec::new();
    for count in [16, 8, 4, 2] {
        for &(family, constant, load) in &loads {
            if count * load.ty().size() > WIDEST || constant % count != 0 || !family.2.is_multiple_of(count) {
                continue;
            }
            let keys = || (constant..constant + count).map(|constant| (family, constant));
            if keys().all(|key| unused.contains_key(&key)) {
                runs.push(keys().filter_map(|key| unused.remove(&key)).collect());
            }
        }
    }
    runs
}

impl Writer {
    /// Has the neighbouring loads in `roots` be made together when they are needed.
    pub fn group_loads(&mut self, roots: &[Expr]) {
        for run in runs_in(roots) {
            self.runs.extend(run.iter().map(|&load| (load, run.clone())));
        }
    }

    /// The constant is added last, so that the instruction can hold it.
    pub(super) fn address(&mut self, tensor: Tensor, ty: Ty, offset: Expr, is_written: bool) -> Name {
        let entry = self.tensors.entry(tensor);
        let mut address = format!("%t{}", entry.index());
        *entry.or_default() |= is_written;
        let (varying, constant) = offset.split_constant();
        for part in [varying, constant.into()].into_iter().filter(|&part| part != 0.into()) {
            let part = self.value(part);
            address = self.assign(format!(
                "llvm.getelementptr {address}[{part}] : (!llvm.ptr, i64) -> !llvm.ptr, {}",
                ty.stored_as()
            ));
        }
        address
    }

    /// `load` is made of the other three.
    pub(super) fn load(&mut self, load: Expr, tensor: Tensor, offset: Expr, guard: Expr) -> Name {
        let ty = load.ty();
        let run = self.runs.get(&load).cloned().unwrap_or_else(|| [load].into());
        let (access, alignment) = access_of(ty, run.len());
        let condition = (guard != true.into()).then(|| self.value(guard));
        let address = self.address(tensor, ty, run[0].offset().unwrap_or(offset), false);
        let operation = format!("llvm.load {address} {{alignment = {alignment} : i64}} : !llvm.ptr -> {access}");
        let loaded = match condition {
            None => self.assign(operation),
            Some(condition) => {
                let loaded = self.new_name();
                let mut side = |opening: String, operation: String| {
                    self.region(opening, |writer| {
                        let value = writer.assign(operation);
                        writer.yield_values(&[value], &access);
                    });
                };
                side(format!("{loaded} = scf.if {condition} -> {access} {{"), operation);
                side("} else {".into(), format!("llvm.mlir.zero : {access}"));
                self.line("}");
                loaded
            }
        };
        for (position, &member) in (0..).zip(run.iter()) {
            let mut element = loaded.clone();
            if run.len() > 1 {
                let position = self.index(position.into(), true);
                element = self.assign(format!("llvm.extractelement {loaded}[{position} : i32] : {access}"));
            }
            let stored = self.named(element, ty.stored_as());
            let name = self.value(stored.restored(ty));
            self.bind(member, name);
        }
        self.value(load)
    }

    /// Puts `elements` at `offsets`, together if those follow one another from a multiple of their number.
    pub fn store(&mut self, tensor: Tensor, offsets: &[Expr], elements: &[Expr]) {
        let ty = elements[0].ty();
        let count = elements.len();
        let is_a_run = (0..).zip(offsets).all(|(step, &offset)| offset == offsets[0] + step)
            && offsets[0].is_multiple_of(count as i64);
        if count > 1 && (!is_a_run || count as i64 * ty.size() > WIDEST) {
            self.store(tensor, &offsets[..count / 2], &elements[..count / 2]);
            return self.store(tensor, &offsets[count / 2..], &elements[count / 2..]);
        }
        let (access, alignment) = access_of(ty, count);
        let mut value = if count == 1 {
            self.value(elements[0].stored())
        } else {
            self.assign(format!("llvm.mlir.zero : {access}"))
        };
        for (position, element) in (0..).zip(elements).filter(|_| count > 1) {
            let element = self.value(element.stored());
            let position = self.index(position.into(), true);
            value = self.assign(format!("llvm.insertelement {element}, {value}[{position} : i32] : {access}"));
        }
        let address = self.address(tensor, ty, offsets[0], true);
        self.line(format!("llvm.store {value}, {address} {{alignment = {alignment} : i64}} : {access}, !llvm.ptr"));
    }

    pub fn new_array(&mut self, ty: Ty, count: i64) -> Array {
        let memref = format!("memref<{count}x{}, #gpu.address_space<workgroup>>", ty.stored_as());
        self.arrays.push(memref.clone());
        Array { name: format!("%w{}", self.arrays.len() - 1), memref, ty }
    }

    pub fn read_array(&mut self, array: &Array, index: Expr) -> Expr {
        let index = self.as_index_type(index);
        let stored = self.assign(format!("memref.load {}[{index}] : {}", array.name, array.memref));
        self.named(stored, array.ty.stored_as()).restored(array.ty)
    }

    pub fn write_array(&mut self, array: &Array, index: Expr, element: Expr) {
        let element = self.value(element.stored());
        let index = self.as_index_type(index);
        self.line(format!("memref.store {element}, {}[{index}] : {}", array.name, array.memref));
    }
}
