"""GCC's AutoFDO format."""
