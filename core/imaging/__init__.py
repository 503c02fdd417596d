"""Operations on meshes and depth images: skinning, the z-buffer, crops, edges and shading."""
