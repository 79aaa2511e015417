//! `#[derive(Element)]`

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Data, DeriveInput, Error, Result, Type, parse_quote};

pub fn derive(DeriveInput { ident, mut generics, data, .. }: DeriveInput) -> Result<TokenStream> {
    let Data::Struct(data) = data else {
        return Err(Error::new(ident.span(), "only a struct can be an Element, since a peer could send any bytes"));
    };
    for parameter in generics.type_params_mut() {
        parameter.bounds.push(parse_quote!(::tutti::Element));
    }
    let (parameters, arguments, conditions) = generics.split_for_impl();
    let members: Vec<_> = data.fields.members().collect();
    let types: Vec<_> = data.fields.iter().map(|field| &field.ty).collect();
    let mut item_types = Vec::new();
    let mut counts = Vec::new();
    let mut slices = Vec::new();
    for field_type in &types {
        let Items { item_type, count, slice } = items_of(field_type);
        item_types.push(item_type);
        counts.push(count);
        slices.push(slice);
    }
    // Each field is copied, as it may be unaligned in a packed struct.
    Ok(quote! {
        unsafe impl #parameters ::tutti::Element for #ident #arguments #conditions {
            const PACKED_SIZE: ::core::primitive::usize = 0 #(+ #counts * <#item_types as ::tutti::Element>::PACKED_SIZE)*;
            const IS_PACKED: ::core::primitive::bool = ::tutti::__private::lie_in_order(&[
                #((::core::mem::offset_of!(Self, #members), ::core::mem::size_of::<#types>())),*
            ]) && <Self as ::tutti::Element>::PACKED_SIZE == ::core::mem::size_of::<Self>()
                #(&& <#item_types as ::tutti::Element>::IS_PACKED)*;
            const IS_PACKED_IN_ORDER: ::core::primitive::bool =
                true #(&& <#item_types as ::tutti::Element>::IS_PACKED_IN_ORDER)*;

            #[inline]
            fn pack_item(item: &Self, mut bytes: &mut [::core::primitive::u8]) {
                #({
                    let mut field = item.#members;
                    ::tutti::__private::pack_next::<#item_types>(#slices, &mut bytes);
                })*
            }

            #[inline]
            fn unpack_item(item: &mut Self, mut bytes: &[::core::primitive::u8]) {
                #({
                    let mut field = item.#members;
                    ::tutti::__private::unpack_next::<#item_types>(#slices, &mut bytes);
                    item.#members = field;
                })*
            }
        }
    })
}

/// A field as a row of items. Only an array of plain items is an element itself, so arrays are taken apart.
struct Items<'a> {
    item_type: &'a Type,
    count: TokenStream,
    /// The items of the variable `field`, as a mutable slice.
    slice: TokenStream,
}

fn items_of(field_type: &Type) -> Items<'_> {
    let mut items =
        Items { item_type: field_type, count: quote!(1), slice: quote!(::core::slice::from_mut(&mut field)) };
    while let Type::Array(array) = items.item_type {
        let Items { count, slice, .. } = items;
        let len = &array.len;
        items =
            Items { item_type: &array.elem, count: quote!(#count * (#len)), slice: quote!(#slice.as_flattened_mut()) };
    }
    items
}
