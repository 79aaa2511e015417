fn main() {
    tutti_bindgen::build_library(tutti_bindgen::Abi::Mpich);
}
