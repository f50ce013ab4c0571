//! A team of threads combines each row, as often as its reductions depend on each other, and then stores its results.

use super::rows::Rows;
use super::threads::{Grid, Team};
use super::vectors::{Piece, Store};
use super::writer::Writer;
use crate::combiner::Combiner;
use crate::expr::Expr;
use crate::graph::Graph;
use crate::kernel::{Kernel, Role};

#[derive(Clone, Copy)]
struct Pending {
    combiner: Combiner,
    term: Expr,
    result: Expr,
}

/// One team's walks along its row.
struct Walks {
    rows: Rows,
    team: Team,
    /// The thread's pieces, if the row needs no loop. Each walk then finds the loads of the one before in registers.
    kept: Option<Vec<Piece>>,
}

impl Walks {
    fn walk(
        &self,
        writer: &mut Writer,
        firsts: &[Expr],
        step: impl FnOnce(&mut Writer, &[Piece], &[Expr]) -> Vec<Expr>,
    ) -> Vec<Expr> {
        if let Some(pieces) = &self.kept {
            return step(writer, pieces, firsts);
        }
        writer.repeat(self.rows.iterations(), firsts, |writer, iteration, olds| {
            let pieces = self.rows.pieces_in(writer, self.team, iteration);
            step(writer, &pieces, olds)
        })
    }

    /// Computes the results of `reductions`, none of which needs another's.
    fn reduce(&self, writer: &mut Writer, reductions: &[Pending]) {
        let terms: Vec<_> = reductions.iter().map(|reduction| reduction.term).collect();
        let identities: Vec<_> =
            reductions.iter().map(|reduction| reduction.combiner.identity(reduction.term.ty())).collect();
        let partials = self.walk(writer, &identities, |writer, pieces, olds| {
            let spread: Vec<_> = pieces.iter().map(|piece| piece.spread(&terms, self.rows.space.column)).collect();
            writer.group_loads(&spread.concat().concat());
            let mut news = Vec::new();
            for (number, Pending { combiner, .. }) in reductions.iter().enumerate() {
                let of_piece = |(piece, all): (&Piece, &Vec<Vec<Expr>>)| {
                    piece.is_there.select(combiner.apply_to_all(&all[number]), identities[number])
                };
                let total = combiner.apply_to_all(&Vec::from_iter(pieces.iter().zip(&spread).map(of_piece)));
                news.push(if olds[number] == identities[number] { total } else { combiner.apply(olds[number], total) });
            }
            news
        });
        let partials: Vec<_> = reductions.iter().map(|reduction| reduction.combiner).zip(partials).collect();
        for (reduction, total) in reductions.iter().zip(writer.combine_over(self.team, &partials)) {
            let name = writer.value(total);
            writer.bind(reduction.result, name);
        }
    }
}

/// `stores` are for each row and column, and `row_stores` for each row.
pub fn write(writer: &mut Writer, graph: &Graph, kernel: &Kernel, stores: &[Store], row_stores: &[Store]) -> Grid {
    let space = kernel.space;
    let mut pending = Vec::new();
    for member in &kernel.members {
        if let Role::Reduce(combiner) = member.role {
            pending.push(Pending { combiner, term: member.value, result: member.result });
        }
    }
    let terms: Vec<_> = pending.iter().map(|reduction| reduction.term).collect();
    let rows = Rows::new(graph, space, &terms, stores);

    rows.in_teams(writer, |writer, team, has_row, row| {
        let in_row = [(space.row, row)];
        for (reduction, term) in pending.iter_mut().zip(Expr::substitute_all(&terms, &in_row)) {
            reduction.term = term;
        }
        let kept = (rows.iterations() == 1.into()).then(|| rows.pieces_in(writer, team, 0.into()));
        let walks = Walks { rows, team, kept };
        while !pending.is_empty() {
            let unknown: Vec<_> = pending.iter().map(|reduction| reduction.result).collect();
            let is_ready = |reduction: &Pending| !reduction.term.parts().iter().any(|part| unknown.contains(part));
            let (ready, later): (Vec<_>, _) = pending.into_iter().partition(is_ready);
            walks.reduce(writer, &ready);
            pending = later;
        }

        if !stores.is_empty() {
            let stores = Store::substitute_all(stores, &in_row);
            walks.walk(writer, &[], |writer, pieces, _| {
                let pieces: Vec<_> =
                    pieces.iter().map(|&piece| Piece { is_there: has_row.and(piece.is_there), ..piece }).collect();
                writer.store_pieces(&stores, space.column, &pieces);
                Vec::new()
            });
        }
        if !row_stores.is_empty() {
            writer.when(has_row.and(team.lane().below(1)), |writer| {
                writer.store_pieces(row_stores, space.row, &[Piece { is_there: true.into(), first: row, width: 1 }]);
            });
        }
    })
}
