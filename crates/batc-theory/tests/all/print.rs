//! Printed expressions read back to the same meaning.

use batc_syntax::{Source, parse};
use batc_theory::{Contents, Expr, Function, Op, Printer, Scope, Settings, Theory, evaluate};

const THEORY: &str = "
    (define-type box b1 b2)
    (define-fluents x y t1 lamp (heavy box) (near box box))
    (define (max a b) 0)
    (define-init lamp 'off (heavy b) (draw BINARY .5) (near a b) (draw BINARY .5))";

fn theory() -> Theory {
    let forms = parse(&Source::new("theory", THEORY)).unwrap();
    Theory::check(forms, &Settings::default()).unwrap()
}

fn read(theory: &mut Theory, text: &str) -> Expr {
    let forms = parse(&Source::new("expression", text)).unwrap();
    theory
        .expression(&forms[0], &Scope::default(), None)
        .unwrap()
}

fn reprinted(text: &str) -> String {
    let mut theory = theory();
    let expr = read(&mut theory, text);
    format!("{:#}", Printer::new(&theory).tree(expr))
}

#[test]
fn plain_text_prints_as_itself() {
    for text in [
        "(+ x y 2)",
        "(+ x (+ y 2))",
        "(* (sqr x) x)",
        "(and (> x 3) (<= x y) (= lamp 'off))",
        "(cond ((< x 0) 'off) ((< x 1) 'on))",
        "(cond ((< x 0) 1) ((< x 1) 2) (else 3))",
        "(MAX x y)",
        "(exists ((a box) (b box)) (near a b))",
        "(count ((b box)) (near b b1))",
        "(- (draw NORMAL 0 1) (draw NORMAL 0 1))",
        "(+ (log-density GAUSSIAN x 0 1) (cdf BETA y 1 2) (quantile GAMMA y 1 2))",
    ] {
        assert_eq!(reprinted(text), text);
    }
}

#[test]
fn a_shared_draw_stays_one_draw() {
    assert_eq!(
        reprinted("(let ((e (draw NORMAL 0 1))) (- e e))"),
        "(let* ((t2 (draw NORMAL 0 1))) (- t2 t2))"
    );
    assert_eq!(
        reprinted("(let ((e (draw NORMAL 0 1))) (sum ((b box)) (* e (heavy b))))"),
        "(let* ((t2 (draw NORMAL 0 1))) (sum ((b box)) (* t2 (heavy b))))"
    );
    assert_eq!(
        reprinted("(sum ((b box)) (let ((e (draw NORMAL 0 1))) (- e e)))"),
        "(sum ((b box)) (let* ((t2 (draw NORMAL 0 1))) (- t2 t2)))"
    );
}

#[test]
fn a_bound_variable_captures_nothing() {
    assert_eq!(
        reprinted("(exists ((b box)) (let ((c b)) (forall ((b box)) (near b c))))"),
        "(exists ((b box)) (forall ((b3 box)) (near b3 b)))"
    );
}

#[test]
fn deep_and_shared_terms_read_back_equal() {
    let mut theory = theory();
    let (x, y) = (read(&mut theory, "x"), read(&mut theory, "y"));
    let (mut older, mut newer) = (x, y);
    for round in 0..20_000 {
        let turned = theory.arena.call(Function::Sin, &[newer]);
        let other = if round < 10_000 { x } else { older };
        (older, newer) = (newer, theory.arena.call(Function::Add, &[other, turned]));
    }
    let text = theory.print(newer);
    assert!(text.len() < 2_000_000);
    assert_eq!(read(&mut theory, &text), newer);
}

#[test]
fn noise_that_two_draws_share_stays_shared() {
    let mut theory = theory();
    let noise = theory.arena.fresh_noise(&[]);
    let gaussian = Op::Draw(batc_theory::Density::Gaussian);
    let low = theory.arena.make(gaussian, &[noise, Expr::ZERO, Expr::ONE]);
    let high = theory.arena.make(gaussian, &[noise, Expr::ONE, Expr::ONE]);
    let gap = theory.arena.call(Function::Sub, &[high, low]);
    let text = theory.print(gap);
    let again = read(&mut theory, &text);
    assert_eq!(theory.arena.find(&[again], Contents::NOISE).len(), 1);
    assert!((evaluate(&theory.arena, &[again], |_| 0.3)[0] - 1.0).abs() < 1e-12);
}
