//! PREGO's robot, and seeded plans for it.

use batc::Theory;
use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

pub const SOURCE: &str = include_str!("../theories/robot.bat");
pub const NEAR: &str = "(<= h 7)";

pub fn theory() -> Theory {
    Theory::parse(SOURCE).expect("the robot is well formed")
}

/// Distances to move, which keep the robot near the wall.
pub fn moves(count: usize) -> impl Iterator<Item = f64> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    (0..count).map(move |_| rng.random_range(-0.75..1.25))
}

pub fn noise_free_plan(length: usize) -> String {
    moves(length).map(|it| format!("(fwd {it:.4})\n")).collect()
}

pub fn noisy_plan(length: usize) -> String {
    moves(length)
        .map(|it| format!("(nfwd {it:.4})\n"))
        .collect()
}

/// Noisy moves, each followed by a reading of where a faultless move would have led.
pub fn sensing_plan(length: usize) -> String {
    let mut h = 7.0_f64;
    let move_and_read = |distance: f64| {
        h = (h - distance).max(0.0);
        format!("(nfwd {distance:.4}) (sonar {h:.4})\n")
    };
    moves(length / 2).map(move_and_read).collect()
}
