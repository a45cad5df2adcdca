//! How far quantifiers have been expanded, and whether they will pass the limit.

/// Bindings of quantified variables in one expression.
const MOST_BINDINGS: f64 = 3e6;
/// After this many, the rest are taken to cost as the first did.
const FAIR_SAMPLE: usize = 200_000;

#[derive(Clone, Debug, Default)]
pub struct Expansion {
    bindings: usize,
    /// The quantifiers that are being expanded, outermost first.
    open: Vec<Level>,
}

#[derive(Clone, Debug)]
struct Level {
    objects: usize,
    begun: usize,
    /// The count of bindings when it was entered.
    entered_at: usize,
}

impl Expansion {
    pub fn enter(&mut self, objects: usize) {
        self.open.push(Level {
            objects,
            begun: 0,
            entered_at: self.bindings,
        });
    }

    pub fn leave(&mut self) {
        self.open.pop();
    }

    /// Counts a binding of the innermost variable, and says whether the whole is still in bounds.
    pub fn bind(&mut self) -> bool {
        self.bindings += 1;
        if let Some(innermost) = self.open.last_mut() {
            innermost.begun += 1;
        }
        self.bindings < FAIR_SAMPLE || self.forecast() <= MOST_BINDINGS
    }

    /// How many bindings there will be, if at each level the objects to come are like those begun.
    fn forecast(&self) -> f64 {
        let (mut inner, mut inner_start) = (0.0, self.bindings);
        for level in self.open.iter().rev() {
            let begun = (inner_start - level.entered_at) as f64 + inner;
            inner = begun * level.objects as f64 / level.begun as f64;
            inner_start = level.entered_at;
        }
        inner_start as f64 + inner
    }
}
