//! The macros of the `tutti` crate, which documents their use.

mod element;
mod plain;

use proc_macro::TokenStream;
use quote::quote;
use syn::punctuated::Punctuated;
use syn::{Error, Expr, ItemFn, Token, parse_macro_input};

/// Makes a struct of `Plain` fields `Plain`. It must have no padding, and no type parameters.
#[proc_macro_derive(Plain)]
pub fn derive_plain(input: TokenStream) -> TokenStream {
    plain::derive(parse_macro_input!(input)).unwrap_or_else(Error::into_compile_error).into()
}

/// Makes a struct an `Element`. Its fields are elements, or arrays of them. It may have padding and type parameters.
#[proc_macro_derive(Element)]
pub fn derive_element(input: TokenStream) -> TokenStream {
    element::derive(parse_macro_input!(input)).unwrap_or_else(Error::into_compile_error).into()
}

/// Makes a test whose body runs on so many ranks, under plain `cargo test`.
#[proc_macro_attribute]
pub fn test(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let mut flags = parse_macro_input!(arguments with Punctuated::<Expr, Token![,]>::parse_terminated).into_iter();
    let mut body = parse_macro_input!(item as ItemFn);
    let attributes = std::mem::take(&mut body.attrs);
    let name = &body.sig.ident;
    let Some(ranks) = flags.next() else {
        return Error::new(name.span(), "give the number of ranks, as in #[tutti::test(4)]")
            .into_compile_error()
            .into();
    };
    quote! {
        #[::core::prelude::v1::test]
        #(#attributes)*
        fn #name() {
            #body
            let path = ::core::concat!(::core::module_path!(), "::", ::core::stringify!(#name));
            ::tutti::__private::run_test_with(path, #ranks, &[#(#flags),*], #name);
        }
    }
    .into()
}
