fn main() {
    tutti_bindgen::build_exports("src/chapters".as_ref());
}
