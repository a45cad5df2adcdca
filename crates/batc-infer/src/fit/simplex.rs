//! Climbing without slopes, by Nelder and Mead's simplex. It is slow, but gets past creases,
//! saddles and slanting walls, where a quadratic misleads.

use super::climber::Climber;
use super::walls::Wall;

/// A simplex can flatten against a crease, so it is begun again while that gains.
const MOST_RESTARTS: usize = 12;
const MOST_STEPS_FOR_EACH_AXIS: usize = 200;

#[derive(Clone)]
struct Vertex {
    place: Vec<f64>,
    height: f64,
}

/// The ground that a simplex moves on.
struct Ground<'g> {
    climber: &'g Climber<'g>,
    pressed: &'g [Wall],
}

impl Climber<'_> {
    /// Goes uphill along `axes`, first looking as far as `distances`. It keeps to the `pressed` walls.
    pub fn crawl(&mut self, axes: &[usize], distances: &[f64], pressed: &[Wall]) {
        let mut idle = 0;
        for scale in [1.0, -0.1].into_iter().cycle().take(MOST_RESTARTS) {
            let sides = axes.iter().zip(distances);
            let corners = sides.map(|(&axis, distance)| self.moved(&[(axis, scale * distance)]));
            let places = corners.chain([self.place.clone()]);
            let ground = Ground {
                climber: self,
                pressed,
            };
            let best = ground.settle(places.map(|it| ground.vertex(it)).collect());
            idle += usize::from(best.height <= self.height + self.tolerance());
            if best.height > self.height + self.rounding() {
                (self.place, self.height) = (best.place, best.height);
            }
            if idle == 2 {
                break;
            }
        }
    }

    /// How far to look along each of `axes` when nothing is known of the ground.
    pub fn glances(&self, axes: &[usize]) -> Vec<f64> {
        let distance = |&it: &usize| 0.1 * self.axes[it].unit(self.place[it]);
        axes.iter().map(distance).collect()
    }
}

impl Ground<'_> {
    fn settle(&self, mut simplex: Vec<Vertex>) -> Vertex {
        let last = simplex.len() - 1;
        for _ in 0..MOST_STEPS_FOR_EACH_AXIS * last {
            simplex.sort_by(|a, b| b.height.total_cmp(&a.height));
            if simplex[0].height - simplex[last].height <= 10.0 * self.climber.rounding() {
                break;
            }
            match self.better_than_worst(&simplex) {
                Some(vertex) => simplex[last] = vertex,
                None => {
                    for index in 1..=last {
                        simplex[index] = self.between(&simplex[0].place, &simplex[index], 0.5);
                    }
                }
            }
        }
        simplex.swap_remove(0)
    }

    /// Looks along the line from the worst vertex, which is last, through the others' centre.
    fn better_than_worst(&self, simplex: &[Vertex]) -> Option<Vertex> {
        let (worst, others) = simplex.split_last()?;
        let mean =
            |axis: usize| others.iter().map(|it| it.place[axis]).sum::<f64>() / others.len() as f64;
        let centre: Vec<f64> = (0..worst.place.len()).map(mean).collect();
        let at = |share: f64| self.between(&centre, worst, share);
        let mirrored = at(-1.0);
        if mirrored.height > others.first()?.height {
            let further = Some(at(-2.0)).filter(|it| it.height > mirrored.height);
            return further.or(Some(mirrored));
        }
        if mirrored.height > others.last()?.height {
            return Some(mirrored);
        }
        match mirrored.height > worst.height {
            true => Some(at(-0.5)).filter(|it| it.height >= mirrored.height),
            false => Some(at(0.5)).filter(|it| it.height > worst.height),
        }
    }

    fn between(&self, from: &[f64], to: &Vertex, share: f64) -> Vertex {
        let pairs = from.iter().zip(&to.place);
        self.vertex(pairs.map(|(from, to)| from + share * (to - from)).collect())
    }

    fn vertex(&self, mut place: Vec<f64>) -> Vertex {
        for (place, axis) in place.iter_mut().zip(&self.climber.axes) {
            *place = axis.clamp(*place);
        }
        match self.climber.press(place.clone(), self.pressed) {
            Some(place) => Vertex {
                height: self.climber.heights(vec![place.clone()], 0)[0],
                place,
            },
            None => Vertex {
                place,
                height: f64::NEG_INFINITY,
            },
        }
    }
}
