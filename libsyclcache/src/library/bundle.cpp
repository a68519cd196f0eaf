#include "library/bundle.hpp"

#include "os/text.hpp"

#include <algorithm>
#include <map>
#include <utility>

namespace syclcache {
namespace {

using Members = std::vector<BundleMember>;

std::string_view name_of(bundle_state state) {
  constexpr std::string_view names[] = {"input", "object", "executable"};
  return names[static_cast<int>(state)];
}

void require_state(const Bundle& bundle, bundle_state state, std::string_view action) {
  if (bundle.state != state) {
    throw error(errc::wrong_state,
                concat(action, " needs an ", name_of(state), " bundle, and this is an ",
                       name_of(bundle.state), " bundle"));
  }
}

bool has_device(const Bundle& bundle, std::size_t device) {
  return std::count(bundle.devices.begin(), bundle.devices.end(), device) > 0;
}

/// Makes one member of those that are built alike, and finds each kernel's member.
Bundle indexed(Bundle bundle) {
  using MemberKey = std::tuple<std::size_t, Digest, std::string, Constants, const LoadedProgram*>;
  std::map<MemberKey, std::size_t> places;
  bundle.index.assign(bundle.context->backend().devices().size(), {});
  for (BundleMember& member : std::exchange(bundle.members, {})) {
    const BuildUnit& unit = member.unit;
    const std::vector<std::string> kernels = std::exchange(member.kernels, {});
    const auto [place, is_new] =
        places.emplace(MemberKey(member.device, unit.image->identity, unit.options, unit.constants,
                                 member.program.get()),
                       bundle.members.size());
    BundleMember& merged =
        is_new ? bundle.members.emplace_back(member) : bundle.members[place->second];
    merged.chosen = merged.chosen && member.chosen;
    for (const std::string& kernel : kernels) {
      const auto [holder, is_first] = bundle.index[member.device].emplace(kernel, place->second);
      if (is_first) {
        merged.kernels.push_back(kernel);
      } else if (holder->second != place->second) {
        throw error(errc::ambiguous_kernel,
                    concat("the bundle would have kernel '", printable(kernel),
                           "' twice, from different images or built in different ways. Keep those "
                           "in separate bundles."));
      }
    }
  }
  return bundle;
}

Bundle with_programs(Bundle bundle) {
  for (BundleMember& member : bundle.members) {
    member.program = bundle.context->build(member.unit, member.device);
  }
  bundle.state = bundle_state::executable;
  return bundle;
}

/// Takes a bundle whose members have just been picked to the state that was asked for.
Bundle advanced(Bundle picked) {
  const bundle_state wanted = std::exchange(picked.state, bundle_state::input);
  picked = indexed(std::move(picked));
  return wanted == bundle_state::executable ? with_programs(std::move(picked))
         : wanted == bundle_state::object   ? compile_bundle(std::move(picked), {})
                                            : std::move(picked);
}

/// Adds a copy of `member` for each device, with the image that `choose` finds for it. It is an
/// error only if no device has one, and only if the caller asked for this member in particular.
void add_where_it_suits(Bundle& bundle, BundleMember member, bool required,
                        const std::function<ImageChoice(std::size_t device)>& choose) {
  std::size_t unsuited = 0;
  for (const std::size_t device : bundle.devices) {
    const ImageChoice choice = choose(device);
    if (choice.image) {
      member.device = device;
      member.unit.image = choice.image;
      bundle.members.push_back(member);
    } else if (required && ++unsuited == bundle.devices.size()) {
      throw error(errc::no_suitable_image, choice.why_none);
    }
  }
}

/// An input bundle holds SPIR-V in case a constant gets set. If none was, it is built from the
/// image that a single kernel would come from, which may be native.
Members with_best_images(DeviceContext& context, const BundleMember& member) {
  if (!member.chosen || !member.unit.constants.empty()) {
    return {member};
  }
  Members best;
  for (const std::string& kernel : member.kernels) {
    Images images = context.registry().with_kernel(kernel);
    // Once our image has been unregistered, others with this kernel are no alternatives to it.
    const bool registered = std::count(images.begin(), images.end(), member.unit.image) > 0;
    std::erase_if(images, [&](const ImagePointer& image) {
      return !registered || image->code.format() != ImageFormat::Native;
    });
    images.push_back(member.unit.image);
    best.push_back({member.device,
                    {context.choose(images, kernel, member.device, true).value()},
                    {kernel},
                    true});
  }
  return best;
}

Bundle with_constants(Bundle input, std::string_view what,
                      const std::function<Constants(const DeviceImage&)>& constants_for) {
  require_state(input, bundle_state::input, "setting a specialization constant");
  bool found = false;
  for (BundleMember& member : input.members) {
    for (auto& [id, value] : constants_for(*member.unit.image)) {
      member.unit.constants[id] = std::move(value);
      found = true;
    }
  }
  if (!found) {
    throw error(errc::invalid_argument,
                concat("no image of the bundle has the specialization constant ", printable(what)));
  }
  return input;
}

/// The first, with the members of all.
Bundle gathered(std::span<const Bundle* const> bundles, std::string_view action) {
  if (bundles.empty()) {
    throw error(errc::invalid_argument, concat(action, " needs at least one bundle"));
  }
  Bundle all = *bundles.front();
  for (const Bundle* other : bundles.subspan(1)) {
    if (other->context != all.context) {
      throw error(errc::wrong_device, concat(action, " needs bundles of one context"));
    }
    require_state(*other, all.state, concat(action, " with an ", name_of(all.state), " bundle"));
    all.members.insert(all.members.end(), other->members.begin(), other->members.end());
  }
  return all;
}

} // namespace

Bundle bundle_of_kernels(Bundle empty, std::span<const std::string> names) {
  DeviceContext& context = *empty.context;
  const bool native_allowed = empty.state == bundle_state::executable;
  const auto all = names.empty() ? context.registry().kernel_names() : std::vector<std::string>();
  for (const std::string& name : names.empty() ? all : names) {
    add_where_it_suits(empty, {.kernels = {name}, .chosen = true}, !names.empty(),
                       [&](std::size_t device) {
                         return context.choose_for_kernel(name, device, native_allowed);
                       });
  }
  return advanced(std::move(empty));
}

Bundle bundle_of_images(Bundle empty, const Images& images) {
  const bool native_allowed = empty.state == bundle_state::executable;
  for (const ImagePointer& image : images) {
    add_where_it_suits(empty, {.kernels = image->kernels}, true, [&](std::size_t device) {
      return empty.context->choose({image}, "the bundle", device, native_allowed);
    });
  }
  return advanced(std::move(empty));
}

Bundle with_constant(Bundle input, std::uint32_t id, std::string_view value) {
  return with_constants(std::move(input), concat(id), [&](const DeviceImage& image) {
    return takes_constant(image, id, value.size()) ? Constants{{id, std::string(value)}}
                                                   : Constants();
  });
}

Bundle with_constant(Bundle input, std::string_view name, std::string_view value) {
  return with_constants(std::move(input), name, [&](const DeviceImage& image) {
    Constants parts = split_named_constant(image, name, value);
    // The compiler drops the members of a structure that no kernel reads.
    std::erase_if(parts, [&](const auto& part) {
      return !takes_constant(image, part.first, part.second.size());
    });
    return parts;
  });
}

Bundle compile_bundle(Bundle input, std::string_view options) {
  require_state(input, bundle_state::input, "compile()");
  for (BundleMember& member : input.members) {
    member.unit.options = options;
    // Only source is compiled now, for the sake of its errors.
    if (member.unit.image->code.format() == ImageFormat::Source) {
      input.context->get_or_build(request_to_compile(member.unit), member.device);
    }
  }
  input.state = bundle_state::object;
  return input;
}

Bundle link_bundles(std::span<const Bundle* const> objects, std::string_view options) {
  Bundle linked = gathered(objects, "link()");
  require_state(linked, bundle_state::object, "link()");
  for (const Bundle* object : objects) {
    std::erase_if(linked.devices, [&](std::size_t device) { return !has_device(*object, device); });
  }
  if (linked.devices.empty()) {
    throw error(errc::wrong_device, "link() needs bundles that have a device in common");
  }
  std::erase_if(linked.members,
                [&](const BundleMember& member) { return !has_device(linked, member.device); });
  linked = indexed(std::move(linked));

  DeviceContext& context = *linked.context;
  for (const std::size_t device : linked.devices) {
    std::vector<BuildUnit> units;
    for (const BundleMember& member : linked.members) {
      if (member.device == device) {
        units.push_back(member.unit);
      }
    }
    if (units.empty()) {
      continue;
    }
    const ProgramPointer program =
        context.get_or_build(request_to_link(std::move(units), options, context.registry(),
                                             context.backend().capabilities(device)),
                             device);
    for (BundleMember& member : linked.members) {
      member.program = member.device == device ? program : member.program;
    }
  }
  linked.state = bundle_state::executable;
  return linked;
}

Bundle build_bundle(Bundle input, std::string_view options) {
  require_state(input, bundle_state::input, "build()");
  for (BundleMember& member : std::exchange(input.members, {})) {
    member.unit.options = options;
    const Members best =
        trim(options).empty() ? with_best_images(*input.context, member) : Members{member};
    input.members.insert(input.members.end(), best.begin(), best.end());
  }
  return with_programs(indexed(std::move(input)));
}

Bundle join_bundles(std::span<const Bundle* const> bundles) {
  Bundle joined = gathered(bundles, "join()");
  for (const Bundle* other : bundles) {
    if (!std::is_permutation(other->devices.begin(), other->devices.end(), joined.devices.begin(),
                             joined.devices.end())) {
      throw error(errc::wrong_device, "join() needs bundles for the same devices");
    }
  }
  return indexed(std::move(joined));
}

const BundleMember& member_with(const Bundle& bundle, std::string_view kernel, const void* device) {
  const DeviceContext& context = *bundle.context;
  const std::size_t index = device != nullptr ? context.index_of(device) : bundle.devices.front();
  const auto device_name = [&] {
    return concat("device ", index, " (", context.backend().capabilities(index).name, ')');
  };
  if (!has_device(bundle, index)) {
    throw error(errc::wrong_device, concat("the bundle was not made for ", device_name()));
  }
  const auto found = bundle.index[index].find(kernel);
  if (found == bundle.index[index].end()) {
    throw error(errc::unknown_kernel,
                concat("the bundle has no kernel '", printable(kernel), "' for ", device_name()));
  }
  return bundle.members[found->second];
}

KernelPointer kernel_of(const Bundle& executable, std::string_view name, const void* device) {
  require_state(executable, bundle_state::executable, "getting a kernel");
  const ProgramPointer& program = member_with(executable, name, device).program;
  executable.context->programs().touch(*program);
  return kernel_in(program, name);
}

} // namespace syclcache
