fn main() {
    tutti_bindgen::build_entries("src/functions".as_ref());
}
