//! `#[derive(Plain)]`

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Data, DeriveInput, Error, Result};

pub fn derive(DeriveInput { ident, generics, data, .. }: DeriveInput) -> Result<TokenStream> {
    let fields = match data {
        Data::Struct(data) if generics.params.is_empty() => data.fields,
        _ => return Err(Error::new(ident.span(), "only a struct with no parameters can be Plain; see Element")),
    };
    let types: Vec<_> = fields.iter().map(|field| &field.ty).collect();
    let members = fields.members();
    Ok(quote! {
        const _: () = {
            const fn size_of_plain<T: ::tutti::Plain>() -> ::core::primitive::usize {
                ::core::mem::size_of::<T>()
            }
            let fields = 0 #(+ size_of_plain::<#types>())*;
            ::core::assert!(
                fields == ::core::mem::size_of::<#ident>(),
                "a Plain struct must have no padding; add fields to fill it, or derive Element in its place",
            );
        };
        unsafe impl ::tutti::Plain for #ident {
            const HAS_FIELDS_IN_ORDER: ::core::primitive::bool = ::tutti::__private::lie_in_order(&[
                #((::core::mem::offset_of!(Self, #members), ::core::mem::size_of::<#types>())),*
            ]) #(&& <#types as ::tutti::Plain>::HAS_FIELDS_IN_ORDER)*;
        }
    })
}
