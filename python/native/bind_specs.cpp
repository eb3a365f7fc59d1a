// What `tilefeed.ImageProcessor` needs to know of each stock class. Python keeps no list of its own.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "models/registry.hpp"

namespace tilefeed::python {

void bind_specs(nb::module_& module) {
  using namespace detail;
  nb::enum_<Form>(module, "Form")
      .value("array", Form::array)
      .value("arrays", Form::arrays)
      .value("tiles", Form::tiles)
      .value("tiles_by_image", Form::tiles_by_image)
      .value("tiles_by_sample", Form::tiles_by_sample)
      .value("strip", Form::strip)
      .value("scales", Form::scales)
      .value("numbers", Form::numbers)
      .value("tuples", Form::tuples)
      .value("numbers_by_sample", Form::numbers_by_sample)
      .value("joined_tiles", Form::joined_tiles)
      .value("shapes", Form::shapes)
      .value("tensors", Form::tensors)
      .value("masks", Form::masks)
      .value("text", Form::text);
  nb::enum_<Pads>(module, "Pads")
      .value("never", Pads::never)
      .value("always", Pads::always)
      .value("if_do_pad", Pads::if_do_pad)
      .value("if_do_pad_or_no_such_setting", Pads::if_do_pad_or_no_such_setting);
  nb::class_<Output>(module, "Output")
      .def_ro("name", &Output::name)
      .def_ro("form", &Output::form)
      .def_ro("unpadded_form", &Output::unpadded_form)
      .def_ro("only_if", &Output::only_if)
      .def_ro("stays_a_list", &Output::stays_a_list)
      .def_ro("is_always_stacked", &Output::is_always_stacked);
  nb::class_<StockClass>(module, "StockClass")
      .def_ro("outputs", &StockClass::outputs)
      .def_ro("pads", &StockClass::pads)
      .def_ro("twofold_settings", &StockClass::twofold_settings)
      .def_ro("keeps_bytes", &StockClass::keeps_bytes)
      .def_ro("pads_with_floats", &StockClass::pads_with_floats)
      .def_ro("processor_settings", &StockClass::processor_settings)
      .def_ro("attribute_settings", &StockClass::attribute_settings)
      .def_ro("counts_samples", &StockClass::counts_samples)
      .def_ro("has_own_blend", &StockClass::has_own_blend)
      .def_ro("converts_to_rgb", &StockClass::converts_to_rgb)
      .def_ro("constructor_settings", &StockClass::constructor_settings)
      .def_ro("switched_by_attribute", &StockClass::switched_by_attribute)
      .def_ro("refused_arguments", &StockClass::refused_arguments)
      .def_ro("returns_bare_pixels", &StockClass::returns_bare_pixels)
      .def_ro("left_to_stock", &StockClass::left_to_stock);
  nb::class_<ModelSpec>(module, "ModelSpec")
      .def_ro("classes", &ModelSpec::classes)
      .def_ro("only_torchvision", &ModelSpec::only_torchvision)
      .def_ro("is_legacy", &ModelSpec::is_legacy)
      .def_prop_ro("takes_floats_with_pillow", [](const ModelSpec& spec) { return spec.float_images.with_pillow; })
      .def_prop_ro("takes_floats_with_torchvision",
                   [](const ModelSpec& spec) { return spec.float_images.with_torchvision; })
      .def_ro("stock", &ModelSpec::stock);
  module.def("why_unsupported", why_unsupported);
  module.def("spec_of_class", spec_of_class, nb::rv_policy::reference);
}

}  // namespace tilefeed::python
