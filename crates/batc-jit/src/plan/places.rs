//! Gives a place to each value that passes from one stage to another.

use batc_theory::{Arena, Cell, Expr, ExprMap, ExprSet, Op};

use super::order::Item;
use super::stages::Draft;
use super::{Call, Loop, Place, Stage, Step};
use crate::routine::Routine;

pub struct Placed {
    pub stages: Vec<Stage<Loop>>,
    /// The uniform values that the stages read.
    pub table: ExprSet,
    pub slots: usize,
    /// The most scratch that one sample has in use at once.
    pub bytes_per_sample: usize,
}

pub fn place(arena: &Arena, drafts: Vec<Draft>) -> Placed {
    let mut last_stages = ExprMap::default();
    for (stage, draft) in drafts.iter().enumerate() {
        let operands = draft.iter().flat_map(|item| item.operands(arena));
        last_stages.extend(operands.map(|operand| (operand, stage)));
    }
    let mut placer = Placer {
        arena,
        last_stages,
        stage: 0,
        places: ExprMap::default(),
        table: ExprSet::default(),
        slots: 0,
        free_slots: Vec::new(),
        bytes: 0,
        peak_bytes: 0,
    };
    let mut stages: Vec<_> = drafts
        .iter()
        .map(|draft| placer.place_stage(draft))
        .collect();
    stages.dedup_by(|later, earlier| absorb(earlier, later));
    Placed {
        stages,
        table: placer.table,
        slots: placer.slots as usize,
        bytes_per_sample: placer.peak_bytes,
    }
}

/// Lets one call make the noise of the next too, if that is of the same kind.
fn absorb(earlier: &mut Stage<Loop>, later: &Stage<Loop>) -> bool {
    let (Stage::Call(earlier), Stage::Call(later)) = (earlier, later) else {
        return false;
    };
    let is_noise = matches!(later.routine, Routine::Uniforms | Routine::Singles(_));
    let is_alike = is_noise && earlier.routine == later.routine;
    if is_alike {
        earlier.slots.extend(&later.slots);
    }
    is_alike
}

struct Placer<'a> {
    arena: &'a Arena,
    /// The last stage that uses each value.
    last_stages: ExprMap<usize>,
    stage: usize,
    places: ExprMap<Place>,
    table: ExprSet,
    slots: u32,
    free_slots: Vec<u32>,
    bytes: usize,
    peak_bytes: usize,
}

impl Placer<'_> {
    fn place_stage(&mut self, draft: &[Item]) -> Stage<Loop> {
        let stage = match *draft {
            [item @ Item::Call(routine, result)] => {
                Stage::Call(self.place_call(item, routine, result))
            }
            _ => Stage::Loop(self.place_loop(draft)),
        };
        for operand in draft.iter().flat_map(|item| item.operands(self.arena)) {
            if !self.outlives_stage(operand)
                && let Some(place) = self.places.remove(&operand)
                && let Some(slot) = place.slot()
            {
                self.bytes -= place.bytes();
                self.free_slots.push(slot);
            }
        }
        self.stage += 1;
        stage
    }

    fn place_call(&mut self, item: Item, routine: Routine, result: Expr) -> Call {
        let operands = item
            .operands(self.arena)
            .iter()
            .map(|&it| self.find(it))
            .collect();
        let slot = self.take_slot();
        let place = match routine {
            Routine::Singles(_) => Place::Singles(slot),
            Routine::Tosses => Place::Flags(slot),
            _ => Place::Scratch(slot),
        };
        self.occupy(result, place);
        Call {
            routine,
            operands,
            slots: vec![slot],
        }
    }

    fn place_loop(&mut self, items: &[Item]) -> Loop {
        let mut body = Loop::default();
        // Each result, and a column that it is written to.
        let mut results: ExprMap<Option<u32>> = items
            .iter()
            .filter_map(|item| Some((item.result()?, None)))
            .collect();
        for &item in items {
            if let Item::Write(column, value) = item {
                results.entry(value).and_modify(|home| *home = Some(column));
            }
        }
        for &item in items {
            for operand in item.operands(self.arena) {
                if !results.contains_key(&operand) && self.arena.constant(operand).is_none() {
                    body.inputs.insert(operand, self.find(operand));
                }
            }
            match item {
                Item::Write(column, value) => {
                    body.steps.push(Step::Write(Place::Column(column), value))
                }
                Item::Compute(result) | Item::Call(_, result) => {
                    body.steps.push(Step::Compute(result));
                    body.steps.extend(self.keep(result, results[&result]));
                }
            }
        }
        body
    }

    /// Lets later stages find `result`, in the column that it goes to or else in a slot.
    fn keep(&mut self, result: Expr, column: Option<u32>) -> Option<Step> {
        if !self.outlives_stage(result) {
            return None;
        }
        let place = column.map_or_else(|| Place::Scratch(self.take_slot()), Place::Column);
        self.occupy(result, place);
        column.is_none().then_some(Step::Write(place, result))
    }

    fn occupy(&mut self, expr: Expr, place: Place) {
        self.places.insert(expr, place);
        self.bytes += place.slot().map_or(0, |_| place.bytes());
        self.peak_bytes = self.peak_bytes.max(self.bytes);
    }

    fn find(&mut self, expr: Expr) -> Place {
        match (self.places.get(&expr), self.arena.op(expr)) {
            (Some(&place), _) => place,
            (None, Op::Cell(Cell::Column(column))) => Place::Column(column),
            (None, _) => Place::Table(self.table.insert_full(expr).0 as u32),
        }
    }

    fn outlives_stage(&self, expr: Expr) -> bool {
        self.last_stages
            .get(&expr)
            .is_some_and(|&last| last > self.stage)
    }

    fn take_slot(&mut self) -> u32 {
        self.free_slots.pop().unwrap_or_else(|| {
            self.slots += 1;
            self.slots - 1
        })
    }
}
