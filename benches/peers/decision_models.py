"""A noisy grid and a ring of machines, each as a batc theory and as a PRISM model."""

DIRECTIONS = {"up": (0, 1), "down": (0, -1), "left": (-1, 0), "right": (1, 0)}
RING_DISCOUNT = 0.9


def slides(dx: int, dy: int) -> list[tuple[int, int, float]]:
    """A move goes as meant 8 times in 10, and otherwise to either side."""
    return [(dx, dy, 0.8), (dy, dx, 0.1), (-dy, -dx, 0.1)]


def grid_theory(side: int) -> str:
    """Each move costs 1, from one corner until the opposite one."""
    choices = "\n".join(
        f"(define-choice ({name}) "
        + " ".join(f"(slide {dx} {dy}) {chance}" for dx, dy, chance in slides(*step))
        + ")"
        for name, step in DIRECTIONS.items()
    )
    return f"""
(define-fluents x y)
(define-init x 1 y 1)
(define-actions (up) (down) (left) (right))
{choices}
(define-ss-exprs x (slide dx dy) (max 1 (min {side} (+ x dx))))
(define-ss-exprs y (slide dx dy) (max 1 (min {side} (+ y dy))))
(define-cost-exprs (up) 1 (down) 1 (left) 1 (right) 1)
(define-proc (cross) (until (= x y {side}) (any-action)))
"""


def grid_prism(side: int) -> str:
    def update(dx: int, dy: int, chance: float) -> str:
        name, by = ("x", dx) if dx else ("y", dy)
        moved = f"min({side},{name}+1)" if by > 0 else f"max(1,{name}-1)"
        return f"{chance}:({name}'={moved})"

    commands = "\n".join(
        f"[{name}] !home -> " + " + ".join(update(*it) for it in slides(*step)) + ";"
        for name, step in DIRECTIONS.items()
    )
    return f"""mdp
formula home = x={side} & y={side};
module grid
x : [1..{side}] init 1;
y : [1..{side}] init 1;
{commands}
[] home -> true;
endmodule
label "goal" = home;
rewards "cost" !home : 1; endrewards
"""


def ring_theory(size: int) -> str:
    """A machine fails more often when the one before it is down, with SysAdmin's chances."""
    names = [f"m{i}" for i in range(size)]
    before = " ".join(f"(({name}) {names[i - 1]})" for i, name in enumerate(names))
    repairs = " ".join(f"((not (running {name})) (reboot {name}))" for name in names)
    return f"""
(define-type machine {" ".join(names)})
(define-fluents (running machine))
(define-actions (reboot machine) (wait))
(define (before m) (case m {before}))
(define (chance m) (cond ((not (running m)) .05) ((running (before m)) .95) (else .7)))
(define-ss-exprs (running m)
  (reboot r) (if (= m r) #t (draw BINARY (chance m)))
  (wait)     (draw BINARY (chance m)))
(define-init (running m) #t)
(define-reward (count ((m machine)) (running m)))
(define-cost-exprs (reboot r) .75)
(define-proc (repair-first) (cond {repairs} (else (wait))))
"""


def ring_prism(size: int) -> str:
    def module(i: int) -> str:
        chance = f"(!r{i} ? 0.05 : (r{(i - 1) % size} ? 0.95 : 0.7))"
        drift = f"{chance}:(r{i}'=true) + 1-{chance}:(r{i}'=false)"
        commands = "\n".join(
            f"[reboot{j}] true -> " + (f"(r{i}'=true);" if i == j else f"{drift};")
            for j in range(size)
        )
        return (
            f"module m{i}\nr{i} : bool init true;\n{commands}\n[wait] true -> {drift};\nendmodule"
        )

    running = " + ".join(f"(r{i} ? 1 : 0)" for i in range(size))
    # Storm's rewards may not be negative, so the cost of a reboot is paid to `wait` instead.
    rewards = f'rewards "pay"\ntrue : {running};\n[wait] true : 0.75;\nendrewards\n'
    return "\n".join(["mdp", *map(module, range(size)), rewards])
