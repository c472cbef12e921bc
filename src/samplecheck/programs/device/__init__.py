"""GPU code: PTX, cubins and AMDGPU code objects, and the containers that hold them."""
