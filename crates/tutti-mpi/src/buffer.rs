//! What can be sent, and what can be received into.

use std::sync::Arc;

use tutti_base::Result;
use tutti_check::label_items;
use tutti_datatype::Buffer as CoreBuffer;
use tutti_mem::Region;

use crate::element::{Element, zeros};
use crate::plain::Plain;

pub(crate) mod sealed {
    pub trait Sealed {}
}

/// A message: an [`Element`], a slice or a `Vec` of them, a [`View`](crate::View), or an `Arc` of any of these.
///
/// With the feature `ndarray`, so are that crate's arrays and views. Their items travel in the order of `iter`.
pub trait Buffer: sealed::Sealed + Send + Sync {
    /// The type of one item.
    type Element: Element;
    /// What holds a result of the same shape: the value's own type, a `Vec` or an array.
    type Output: BufferMut<Element = Self::Element> + 'static;

    #[doc(hidden)]
    fn item_count(&self) -> usize;
    /// Room for as many items.
    #[doc(hidden)]
    fn blank(&self) -> Self::Output;
    /// The memory of the items, which must be packed already.
    ///
    /// # Safety
    /// The items must outlive the result, which must only be read.
    #[doc(hidden)]
    unsafe fn core_buffer(&self) -> Result<CoreBuffer>;
    #[doc(hidden)]
    fn for_each_run(&self, visit: &mut dyn FnMut(&[Self::Element]));
}

/// A [`Buffer`] that can be received into.
pub trait BufferMut: Buffer {
    /// The memory of the items, which must be packed already.
    ///
    /// # Safety
    /// The items must outlive the result, and nothing else may use them meanwhile.
    #[doc(hidden)]
    unsafe fn core_buffer_mut(&mut self) -> Result<CoreBuffer>;
    #[doc(hidden)]
    fn for_each_run_mut(&mut self, visit: &mut dyn FnMut(&mut [Self::Element]));
}

/// The buffers that are a [`Plain`] value, or a slice or a `Vec` of them.
pub trait Data: BufferMut<Element = <Self as Data>::Item, Output = <Self as Data>::Owned> {
    /// The type of one item.
    type Item: Plain;
    /// What holds a result of the same shape: the value's own type, or a `Vec`.
    type Owned: Data<Item = <Self as Data>::Item> + 'static;
}

/// # Safety
/// As for [`Buffer::core_buffer`].
#[inline]
pub(crate) unsafe fn readable<T: Element>(items: &[T]) -> Region {
    assert!(T::IS_PACKED);
    // SAFETY: the caller's promise.
    label_items::<T>(unsafe { Region::from_raw(items.as_ptr().cast_mut().cast(), size_of_val(items)) })
}

/// # Safety
/// As for [`BufferMut::core_buffer_mut`].
#[inline]
pub(crate) unsafe fn writable<T: Element>(items: &mut [T]) -> Region {
    assert!(T::IS_PACKED);
    // SAFETY: the caller's promise.
    label_items::<T>(unsafe { Region::from_raw(items.as_mut_ptr().cast(), size_of_val(items)) })
}

/// Takes each type with its output, and the functions that give its items and room for as many.
macro_rules! contiguous {
    ($($type:ty => $output:ty, $items:expr, $items_mut:expr, $blank:expr;)*) => {$(
        impl<T: Element> sealed::Sealed for $type {}

        impl<T: Element> Buffer for $type {
            type Element = T;
            type Output = $output;

            #[inline]
            fn item_count(&self) -> usize {
                $items(self).len()
            }

            #[inline]
            fn blank(&self) -> $output {
                $blank(self)
            }

            #[inline]
            unsafe fn core_buffer(&self) -> Result<CoreBuffer> {
                let items = $items(self);
                // SAFETY: the caller's promise.
                Ok(unsafe { readable(items) }.into())
            }

            fn for_each_run(&self, visit: &mut dyn FnMut(&[T])) {
                visit($items(self));
            }
        }

        impl<T: Element> BufferMut for $type {
            #[inline]
            unsafe fn core_buffer_mut(&mut self) -> Result<CoreBuffer> {
                let items = $items_mut(self);
                // SAFETY: the caller's promise.
                Ok(unsafe { writable(items) }.into())
            }

            fn for_each_run_mut(&mut self, visit: &mut dyn FnMut(&mut [T])) {
                visit($items_mut(self));
            }
        }

        impl<T: Plain> Data for $type {
            type Item = T;
            type Owned = $output;
        }
    )*};
}

contiguous! {
    T => T, std::slice::from_ref, std::slice::from_mut, T::clone;
    [T] => Vec<T>, <[T] as AsRef<[T]>>::as_ref, <[T] as AsMut<[T]>>::as_mut, zeros_like;
    Vec<T> => Vec<T>, Vec::as_slice, Vec::as_mut_slice, zeros_like;
}

fn zeros_like<T: Element>(items: &[T]) -> Vec<T> {
    zeros(items.len())
}

impl<B: Buffer + ?Sized> sealed::Sealed for Arc<B> {}

impl<B: Buffer + ?Sized> Buffer for Arc<B> {
    type Element = B::Element;
    type Output = B::Output;

    fn item_count(&self) -> usize {
        B::item_count(self)
    }

    fn blank(&self) -> B::Output {
        B::blank(self)
    }

    unsafe fn core_buffer(&self) -> Result<CoreBuffer> {
        // SAFETY: the caller's promise.
        unsafe { B::core_buffer(self) }
    }

    fn for_each_run(&self, visit: &mut dyn FnMut(&[B::Element])) {
        B::for_each_run(self, visit);
    }
}
