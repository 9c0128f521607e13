#include "vulkan/Commands.h"

using namespace smalti::runtime::vulkan;

using Access = vk::AccessFlagBits;
using Stage = vk::PipelineStageFlagBits;

Commands::Commands(Context &context)
    : context(context), pool(context.device, {{}, context.queueFamily}),
      buffer(std::move(context.device
                           .allocateCommandBuffers(
                               {pool, vk::CommandBufferLevel::ePrimary, 1})
                           .front())),
      fence(context.device, vk::FenceCreateInfo()) {}

void Commands::begin() {
  pool.reset();
  buffer.begin({});
}

void Commands::barrier() {
  vk::PipelineStageFlags stages = Stage::eComputeShader | Stage::eTransfer;
  vk::MemoryBarrier memory(Access::eMemoryWrite,
                           Access::eMemoryRead | Access::eMemoryWrite);
  buffer.pipelineBarrier(stages, stages, {}, memory, {}, {});
}

void Commands::kernelBarrier() {
  vk::MemoryBarrier memory(Access::eShaderWrite,
                           Access::eShaderRead | Access::eShaderWrite);
  buffer.pipelineBarrier(Stage::eComputeShader, Stage::eComputeShader, {},
                         memory, {}, {});
}

void Commands::end() {
  buffer.pipelineBarrier(
      Stage::eComputeShader | Stage::eTransfer, Stage::eHost, {},
      vk::MemoryBarrier(Access::eMemoryWrite, Access::eHostRead), {}, {});
  buffer.end();
}
