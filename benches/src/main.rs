//! What the gateway adds to a call, measured end to end.

fn main() {}
