fn main() {
    tutti_bindgen::build_exports("src/functions".as_ref());
}
