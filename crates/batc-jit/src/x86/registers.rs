//! Register allocation for straight code: the value to evict is the one needed furthest ahead.

use iced_x86::Register;
use smallvec::SmallVec;

use super::assembler::{Assembler, Home, Operand, is_mask};
use super::rescue;
use super::schedule::{Schedule, Value};

const SPILL_SLOT_BYTES: usize = 64;

#[derive(Clone, Default)]
struct State {
    register: Option<Register>,
    home: Option<Home>,
    is_mask: bool,
    /// Whether it keeps its register through the whole loop.
    is_resident: bool,
    /// The steps that are yet to use it, the nearest last.
    uses: SmallVec<[u32; 4]>,
}

/// A register and what it holds.
struct Seat {
    register: Register,
    value: Option<Value>,
}

pub struct Registers<'a, 'l> {
    pub assembler: &'a mut Assembler<'l>,
    values: Vec<State>,
    /// The vector registers in order, and then the masks.
    seats: Vec<Seat>,
    /// The operands of the present step, which cannot be evicted.
    operands: SmallVec<[Value; 4]>,
    /// The number of steps that have ended.
    time: u32,
    free_slots: Vec<usize>,
    pub spill_bytes: usize,
}

impl<'a, 'l> Registers<'a, 'l> {
    pub fn new(assembler: &'a mut Assembler<'l>, schedule: &Schedule) -> Self {
        let homes = schedule.homes.iter();
        let mut values: Vec<State> = homes
            .map(|&home| State {
                home,
                ..State::default()
            })
            .collect();
        for (time, step) in schedule.steps.iter().enumerate().rev() {
            values[step.result.0].is_mask = step.op.gives_mask() && assembler.is_avx512();
            step.operands
                .iter()
                .for_each(|operand| values[operand.0].uses.push(time as u32));
        }
        let registers = assembler
            .vector_registers()
            .chain(assembler.mask_registers());
        Self {
            assembler,
            values,
            seats: registers
                .map(|register| Seat {
                    register,
                    value: None,
                })
                .collect(),
            operands: SmallVec::new(),
            time: 0,
            free_slots: Vec::new(),
            spill_bytes: rescue::RESERVED_BYTES,
        }
    }

    /// Loads a value for good. It has to happen before the loop.
    pub fn settle(&mut self, value: Value) {
        self.load(value);
        self.values[value.0].is_resident = true;
    }

    /// Starts a step.
    pub fn begin(&mut self, operands: &[Value]) {
        self.operands = SmallVec::from_slice(operands);
        for operand in operands {
            self.values[operand.0].uses.pop();
        }
    }

    /// Ends a step, and frees what it was the last to use.
    pub fn end(&mut self) {
        self.time += 1;
        for operand in std::mem::take(&mut self.operands) {
            if self.is_dying(operand) {
                self.vacate(operand);
                if let Some(Home::Spill(offset)) = self.values[operand.0].home.take() {
                    self.free_slots.push(offset);
                }
            }
        }
    }

    fn is_dying(&self, value: Value) -> bool {
        self.values[value.0].uses.is_empty() && !self.values[value.0].is_resident
    }

    pub fn is_loaded(&self, value: Value) -> bool {
        self.values[value.0].register.is_some()
    }

    /// Whether the step may overwrite this operand's register.
    pub fn is_expendable(&self, value: Value) -> bool {
        self.is_loaded(value) && self.is_dying(value)
    }

    /// Where a value is now.
    pub fn location(&self, value: Value) -> Operand {
        match self.values[value.0] {
            State {
                register: Some(register),
                ..
            } => register.into(),
            State {
                home: Some(home), ..
            } => Operand::Home(home),
            _ => unreachable!("a live value is somewhere"),
        }
    }

    pub fn load(&mut self, value: Value) -> Register {
        self.values[value.0].register.unwrap_or_else(|| {
            let source = self.location(value);
            let register = self.seat(value);
            self.assembler.load(register, source);
            register
        })
    }

    /// An operand that may be in memory, where it stays unless a register would serve again.
    pub fn source(&mut self, value: Value) -> Operand {
        let needs_broadcast = self.values[value.0].home.is_some_and(Home::is_uniform);
        let can_stay = match needs_broadcast {
            true => self.assembler.is_avx512(),
            false => self.is_dying(value),
        };
        if can_stay {
            self.location(value)
        } else {
            self.load(value).into()
        }
    }

    /// A register for the result, once all the operands have been fetched.
    pub fn define(&mut self, result: Value) -> Register {
        for operand in self.operands.clone() {
            if self.is_dying(operand) {
                self.vacate(operand);
            }
        }
        self.seat(result)
    }

    /// As [`Self::define`], for an instruction that needs its result to start as `initial`.
    pub fn define_from(&mut self, result: Value, initial: Value) -> Register {
        let source = self.location(initial);
        if let (Operand::Register(register), true) = (source, self.is_dying(initial)) {
            self.vacate(initial);
            self.occupy(register, result);
            return register;
        }
        let register = self.seat(result);
        self.assembler.load(register, source);
        register
    }

    /// Saves a value whose first home is about to be overwritten.
    pub fn evacuate(&mut self, value: Value) {
        if !self.is_dying(value) {
            self.load(value);
            self.values[value.0].home = None;
        }
    }

    fn seat(&mut self, value: Value) -> Register {
        let wants_mask = self.values[value.0].is_mask;
        let seats = || {
            self.seats
                .iter()
                .filter(|seat| is_mask(seat.register) == wants_mask)
        };
        let seat = seats().find(|seat| seat.value.is_none()).or_else(|| {
            seats().max_by_key(|seat| seat.value.and_then(|value| self.reason_to_evict(value)))
        });
        let &Seat {
            register,
            value: occupant,
        } = seat.expect("each kind has registers");
        if let Some(occupant) = occupant {
            self.evict(occupant, register);
        }
        self.occupy(register, value);
        register
    }

    /// The steps until its next use, counted several times if it need not be stored. Nothing, which
    /// sorts first, if it has to stay.
    fn reason_to_evict(&self, value: Value) -> Option<u32> {
        let state = &self.values[value.0];
        let wait = state.uses.last()? - self.time;
        let weight = if state.home.is_some() { 4 } else { 1 };
        (!state.is_resident && !self.operands.contains(&value)).then_some(weight * wait)
    }

    fn evict(&mut self, value: Value, register: Register) {
        self.values[value.0].register = None;
        if self.values[value.0].home.is_none() {
            let home = Home::Spill(self.free_slots.pop().unwrap_or_else(|| {
                self.spill_bytes += SPILL_SLOT_BYTES;
                self.spill_bytes - SPILL_SLOT_BYTES
            }));
            self.assembler.store(home, register);
            self.values[value.0].home = Some(home);
        }
    }

    fn occupy(&mut self, register: Register, value: Value) {
        self.values[value.0].register = Some(register);
        self.set_seat(register, Some(value));
    }

    fn vacate(&mut self, value: Value) {
        if let Some(register) = self.values[value.0].register.take() {
            self.set_seat(register, None);
        }
    }

    fn set_seat(&mut self, register: Register, value: Option<Value>) {
        let first = self.seats[0].register as usize;
        let index = match is_mask(register) {
            true => self.seats.len() - 1 - (Register::K7 as usize - register as usize),
            false => register as usize - first,
        };
        self.seats[index].value = value;
    }
}
