//! What compiled code and Rust pass to each other.

use batc_theory::Function;

/// The uniform part of a kernel. It fills `table` with the values that the stages read.
pub type UniformPart =
    unsafe extern "C" fn(arguments: *const f64, scalars: *mut f64, table: *mut f64);

/// A fused loop over one block.
pub type FusedLoop = unsafe extern "C" fn(frame: *const Frame);

#[repr(C)]
pub struct Frame {
    /// Where each column starts.
    pub columns: *const *mut f64,
    /// The slots that carry one block's values from stage to stage.
    pub scratch: *mut f64,
    pub table: *const f64,
    pub constants: *const u64,
    /// A [`Rescue`], then room for the loop's registers.
    pub spill: *mut f64,
    /// The block's first sample.
    pub start: usize,
    /// The block's length: a whole number of tiles, and at least one.
    pub length: usize,
}

/// The slow way to a value, for the rare lanes that an inlined formula does not cover.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u32)]
pub enum Fallback {
    /// The same angle, within half a turn of 0.
    SmallAngle,
    Atan2,
    Hypot,
    Expt,
    LogGamma,
    NormalQuantile,
}

/// A request to recompute some lanes of one vector.
#[repr(C)]
pub struct Rescue {
    pub values: [f64; 8],
    pub operands: [[f64; 8]; 2],
    /// One bit for each lane to recompute.
    pub lanes: u32,
    pub fallback: Fallback,
}

impl Rescue {
    /// The room that it takes at the start of [`Frame::spill`].
    pub const BYTES: usize = size_of::<Self>().next_multiple_of(64);

    pub extern "C" fn perform(&mut self) {
        for lane in (0..8).filter(|lane| self.lanes >> lane & 1 == 1) {
            let (a, b) = (self.operands[0][lane], self.operands[1][lane]);
            self.values[lane] = match self.fallback {
                Fallback::SmallAngle => a.sin().atan2(a.cos()),

                Fallback::Atan2 => Function::Atan2.apply(&[a, b]),
                Fallback::Hypot => Function::Hypot.apply(&[a, b]),
                Fallback::Expt => Function::Expt.apply(&[a, b]),
                Fallback::LogGamma => Function::LogGamma.apply(&[a]),
                Fallback::NormalQuantile => Function::NormalQuantile.apply(&[a]),
            };
        }
    }
}
