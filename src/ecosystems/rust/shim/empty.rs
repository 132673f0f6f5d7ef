fn main() { std::process::exit(101) }
