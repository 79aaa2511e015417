//! The arrays and views of the crate `ndarray`, as buffers.

use ndarray::{Array, ArrayBase, ArrayRef, DataMut, Dimension};
use tutti_base::Result;
use tutti_datatype::{Buffer as CoreBuffer, Datatype};
use tutti_mem::Region;

use crate::buffer::{Buffer, BufferMut, sealed};
use crate::element::{Element, zero};

/// It covers only the array's own items, since other views may own what lies between them.
///
/// # Safety
/// `first` must point to the array's first item, and be good for the accesses that are made, while the result lives.
unsafe fn core_buffer_at<T: Element>(first: *mut T, array: &ArrayRef<T, impl Dimension>) -> Result<CoreBuffer> {
    assert!(T::IS_PACKED);
    if array.is_standard_layout() {
        // SAFETY: the caller's promise, and the items lie side by side.
        return Ok(unsafe { Region::from_raw(first.cast(), array.len() * size_of::<T>()) }.into());
    }
    let mut datatype = Datatype::BYTE.contiguous(size_of::<T>())?;
    for (len, stride) in array.shape().iter().zip(array.strides()).rev() {
        if *len != 1 {
            datatype = datatype.hvector(*len, 1, stride * size_of::<T>() as isize)?;
        }
    }
    // SAFETY: the caller's promise, and the datatype has the array's shape and strides.
    unsafe { CoreBuffer::from_raw(first.cast(), 1, &datatype) }
}

impl<T, D> sealed::Sealed for ArrayRef<T, D> {}

impl<T: Element, D: Dimension + 'static> Buffer for ArrayRef<T, D> {
    type Element = T;
    type Output = Array<T, D>;

    fn item_count(&self) -> usize {
        self.len()
    }

    fn blank(&self) -> Array<T, D> {
        Array::from_elem(self.raw_dim(), zero())
    }

    unsafe fn core_buffer(&self) -> Result<CoreBuffer> {
        // SAFETY: the caller's promise.
        unsafe { core_buffer_at(self.as_ptr().cast_mut(), self) }
    }

    fn for_each_run(&self, visit: &mut dyn FnMut(&[T])) {
        match self.as_slice() {
            Some(items) => visit(items),
            None => self.iter().for_each(|item| visit(std::slice::from_ref(item))),
        }
    }
}

impl<T: Element, D: Dimension + 'static> BufferMut for ArrayRef<T, D> {
    unsafe fn core_buffer_mut(&mut self) -> Result<CoreBuffer> {
        // SAFETY: the caller's promise.
        unsafe { core_buffer_at(self.as_mut_ptr(), self) }
    }

    fn for_each_run_mut(&mut self, visit: &mut dyn FnMut(&mut [T])) {
        match self.as_slice_mut() {
            Some(items) => visit(items),
            None => self.iter_mut().for_each(|item| visit(std::slice::from_mut(item))),
        }
    }
}

impl<S: ndarray::Data, D> sealed::Sealed for ArrayBase<S, D> {}

impl<T: Element, S: ndarray::Data<Elem = T> + Send + Sync, D: Dimension + 'static> Buffer for ArrayBase<S, D, T> {
    type Element = T;
    type Output = Array<T, D>;

    fn item_count(&self) -> usize {
        self.len()
    }

    fn blank(&self) -> Array<T, D> {
        ArrayRef::blank(self)
    }

    unsafe fn core_buffer(&self) -> Result<CoreBuffer> {
        // SAFETY: the caller's promise.
        unsafe { ArrayRef::core_buffer(self) }
    }

    fn for_each_run(&self, visit: &mut dyn FnMut(&[T])) {
        ArrayRef::for_each_run(self, visit);
    }
}

impl<T: Element, S: DataMut<Elem = T> + Send + Sync, D: Dimension + 'static> BufferMut for ArrayBase<S, D, T> {
    unsafe fn core_buffer_mut(&mut self) -> Result<CoreBuffer> {
        // SAFETY: the caller's promise. The dereference copies data that is shared with another array.
        unsafe { ArrayRef::core_buffer_mut(self) }
    }

    fn for_each_run_mut(&mut self, visit: &mut dyn FnMut(&mut [T])) {
        ArrayRef::for_each_run_mut(self, visit);
    }
}
