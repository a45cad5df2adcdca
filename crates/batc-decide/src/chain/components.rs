//! Strongly connected components, by Tarjan's method with an explicit stack.

/// Each component comes after all those that it leads to.
#[derive(Debug, Default)]
pub struct Components {
    pub order: Vec<u32>,
    ends: Vec<u32>,
}

const UNSEEN: u32 = u32::MAX;
/// No lower than any number that a search gives.
const PLACED: u32 = u32::MAX - 1;

struct Visit<I> {
    state: u32,
    number: u32,
    /// The height of the stack of open states before this one.
    height: usize,
    successors: I,
}

impl Components {
    /// Those that `roots` lead to, among `count` states.
    pub fn new<I: Iterator<Item = u32>>(
        count: usize,
        roots: impl IntoIterator<Item = u32>,
        successors: impl Fn(u32) -> I,
    ) -> Self {
        let mut found = Self::default();
        let mut lowest = vec![UNSEEN; count];
        let (mut path, mut open, mut seen) = (Vec::<Visit<I>>::new(), Vec::new(), 0);
        let mut roots = roots.into_iter();
        loop {
            let next = match path.last_mut() {
                Some(visit) => visit.successors.next(),
                None => roots.next(),
            };
            let reached = match next {
                Some(state) if lowest[state as usize] == UNSEEN => {
                    let (number, height) = (seen, open.len());
                    (lowest[state as usize], seen) = (number, seen + 1);
                    open.push(state);
                    path.push(Visit {
                        state,
                        number,
                        height,
                        successors: successors(state),
                    });
                    continue;
                }
                Some(state) => state,
                None => {
                    let Some(visit) = path.pop() else {
                        return found;
                    };
                    if lowest[visit.state as usize] == visit.number {
                        open[visit.height..]
                            .iter()
                            .for_each(|&it| lowest[it as usize] = PLACED);
                        found.order.extend(open.drain(visit.height..));
                        found.ends.push(found.order.len() as u32);
                    }
                    visit.state
                }
            };
            if let Some(visit) = path.last() {
                lowest[visit.state as usize] =
                    lowest[visit.state as usize].min(lowest[reached as usize]);
            }
        }
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &[u32]> {
        let start = |index: usize| index.checked_sub(1).map_or(0, |it| self.ends[it]);
        (0..self.ends.len()).map(move |it| &self.order[start(it) as usize..self.ends[it] as usize])
    }
}
