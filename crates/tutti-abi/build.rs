fn main() {
    tutti_bindgen::build_exports();
}
