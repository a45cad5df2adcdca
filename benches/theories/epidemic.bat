; An epidemic whose rate of contact wanders, seen through noisy counts of new cases.
(define-fluents healthy ill contact)
(define-init healthy .99 ill (draw UNIFORM .005 .015) contact (draw NORMAL -1.2 .2))
(define caught (* (exp contact) healthy ill))
(define-ss-exprs healthy (day) (+ (- healthy caught) (* .02 (- 1 healthy ill))))
(define-ss-exprs ill (day) (* (+ (* .9 ill) caught) (draw LOGNORMAL 0 .05)))
(define-ss-exprs contact (day) (draw NORMAL (+ -.12 (* .9 contact)) .1))
(define-l-exprs (report thousandths) (NORMAL thousandths (* 1000 caught) 2))
