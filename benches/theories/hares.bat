; Hares and lynxes, after Lotka and Volterra. A census counts the hares to within a factor.
(define dt .1)
(define-fluents hares lynxes)
(define-init hares (draw LOGNORMAL 0 .2) lynxes (draw LOGNORMAL 0 .2))
(define-ss-exprs hares (month food)
  (* hares (+ 1 (* dt (- food lynxes (* .3 hares)))) (draw LOGNORMAL 0 .03)))
(define-ss-exprs lynxes (month food)
  (* lynxes (+ 1 (* dt (- hares 1))) (draw LOGNORMAL 0 .03)))
(define-l-exprs (census count) (LOGNORMAL count (log hares) .25))
