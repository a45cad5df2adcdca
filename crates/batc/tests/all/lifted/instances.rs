//! The lifted value is the ground value, on random small instances of each domain.

use batc::Outlook;
use rand::prelude::*;

use super::{BLOCKS, LOGISTICS, check_against_ground, for_ever, horizon, lifted};

const INSTANCES: u64 = 12;

/// What an instance of a domain may hold.
pub struct Shape {
    /// Each type, and the objects that it may have. It always has the first.
    pub types: &'static [(&'static str, &'static [&'static str])],
    /// Each fluent with the types of its arguments, and then `->` and a type if it gives objects.
    pub fluents: &'static [&'static str],
}

impl Shape {
    pub fn instance(&self, random: &mut StdRng) -> String {
        let mut text = String::new();
        let mut members = std::collections::HashMap::new();
        for &(name, pool) in self.types {
            let mut objects = vec![pool[0]];
            objects.extend(pool[1..].iter().filter(|_| random.random_bool(0.7)));
            text += &format!("(define-type {name} {})\n", objects.join(" "));
            members.insert(name, objects);
        }
        for fluent in self.fluents {
            let (pattern, range) = fluent.split_once(" -> ").unwrap_or((fluent, ""));
            let mut words = pattern.split(' ');
            let mut atoms = vec![words.next().unwrap().to_owned()];
            for objects in words.map(|it| &members[it]) {
                let extend = |atom: String| objects.iter().map(move |it| format!("{atom} {it}"));
                atoms = atoms.into_iter().flat_map(extend).collect();
            }
            let density = random.random_range(0.05..0.7);
            for atom in atoms {
                let value = match members.get(range) {
                    Some(objects) => objects.choose(random).unwrap(),
                    None if random.random_bool(density) => "#t",
                    None => "#f",
                };
                text += &format!("(define-init ({atom}) {value})\n");
            }
        }
        text
    }
}

fn check(domain: &str, shape: &Shape, outlooks: &[Outlook]) {
    for (seed, &outlook) in (0..).zip(outlooks) {
        let general = lifted(domain, outlook).unwrap();
        let mut random = StdRng::seed_from_u64(seed);
        for _ in 0..INSTANCES {
            let text = format!("{domain}\n{}", shape.instance(&mut random));
            check_against_ground(&text, &general, outlook);
        }
    }
}

#[test]
fn logistics() {
    let shape = Shape {
        types: &[
            ("box", &["b1", "b2"]),
            ("truck", &["t1", "t2"]),
            ("city", &["paris", "rome", "oslo"]),
        ],
        fluents: &["rain", "in box city", "on box truck", "at truck city"],
    };
    check(LOGISTICS, &shape, &[for_ever(0.9), horizon(40, 1.0)]);
}

#[test]
fn blocks() {
    let shape = Shape {
        types: &[("block", &["a", "c", "d", "e"])],
        fluents: &["on block block"],
    };
    check(BLOCKS, &shape, &[horizon(3, 1.0), horizon(4, 0.9)]);
}

#[test]
fn a_symbol_fluent_and_costs() {
    let shape = Shape {
        types: &[("room", &["hall", "r1", "r2"]), ("key", &["k1", "k2"])],
        fluents: &[
            "here -> room",
            "dark",
            "lies key room",
            "held key",
            "fits key",
        ],
    };
    let vault = include_str!("../../../../../fixtures/lifted/vault.bat");
    check(
        vault,
        &shape,
        &[for_ever(0.9), for_ever(0.5), horizon(7, 1.0)],
    );
}

#[test]
fn a_universal_goal_and_conditional_effects() {
    let shape = Shape {
        types: &[("part", &["p1", "p2", "p3"]), ("booth", &["left", "right"])],
        fluents: &["painted part", "oily part", "inside part booth"],
    };
    let paint = include_str!("../../../../../fixtures/lifted/paint.bat");
    check(paint, &shape, &[horizon(2, 1.0), horizon(3, 0.9)]);
}

#[test]
fn dead_ends() {
    let shape = Shape {
        types: &[("town", &["home", "ely", "rye"])],
        fluents: &["flat", "at town", "road town town", "spare town"],
    };
    let tyres = include_str!("../../../../../fixtures/lifted/tyres.bat");
    check(tyres, &shape, &[horizon(1, 1.0), horizon(2, 0.9)]);
}

#[test]
fn objects_of_several_types_a_count_and_a_draw() {
    let shape = Shape {
        types: &[
            ("person", &["ann", "bob", "cy", "di"]),
            ("pilot", &["bob", "cy", "di"]),
            ("medic", &["di", "ann", "cy"]),
        ],
        fluents: &["aboard person", "rested pilot"],
    };
    let crew = include_str!("../../../../../fixtures/lifted/crew.bat");
    check(crew, &shape, &[for_ever(0.8), horizon(4, 1.0)]);
}
