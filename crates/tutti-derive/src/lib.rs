//! The macros of the `tutti` crate, which documents their use.

use proc_macro::TokenStream;
use quote::quote;
use syn::{Data, DeriveInput, Error, Expr, ItemFn, parse_macro_input};

/// Makes a struct of `Plain` fields `Plain`. It must have no padding, and no type parameters.
#[proc_macro_derive(Plain)]
pub fn derive_plain(input: TokenStream) -> TokenStream {
    let DeriveInput { ident, generics, data, .. } = parse_macro_input!(input);
    let fields = match data {
        Data::Struct(data) if generics.params.is_empty() => data.fields,
        _ => {
            let error = Error::new(ident.span(), "only a struct with no parameters can be Plain");
            return error.into_compile_error().into();
        }
    };
    let types: Vec<_> = fields.iter().map(|field| &field.ty).collect();
    quote! {
        const _: () = {
            const fn size_of_plain<T: ::tutti::Plain>() -> usize {
                ::core::mem::size_of::<T>()
            }
            let fields = 0 #(+ size_of_plain::<#types>())*;
            ::core::assert!(
                fields == ::core::mem::size_of::<#ident>(),
                "a Plain struct must have no padding; add fields to fill it",
            );
        };
        unsafe impl ::tutti::Plain for #ident {}
    }
    .into()
}

/// Makes a test whose body runs on so many ranks, under plain `cargo test`.
#[proc_macro_attribute]
pub fn test(ranks: TokenStream, item: TokenStream) -> TokenStream {
    let ranks = parse_macro_input!(ranks as Expr);
    let mut body = parse_macro_input!(item as ItemFn);
    let attributes = std::mem::take(&mut body.attrs);
    let name = &body.sig.ident;
    quote! {
        #[::core::prelude::v1::test]
        #(#attributes)*
        fn #name() {
            #body
            ::tutti::__private::run_test(concat!(module_path!(), "::", stringify!(#name)), #ranks, #name);
        }
    }
    .into()
}
