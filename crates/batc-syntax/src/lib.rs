//! Text to forms with spans, plans and tables to rows, and diagnostics.
