fn main() -> std::process::ExitCode {
    tutti_cli::main()
}
