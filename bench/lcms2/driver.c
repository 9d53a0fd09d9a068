#include "input.h"
#include "lcms2.h"

enum { WIDTH = 640, HEIGHT = 480, PIXELS = WIDTH * HEIGHT };

static void convert(const unsigned char *rgb, cmsHPROFILE to, cmsUInt32Number format, int rounds)
{
    size_t size = (size_t)PIXELS * T_CHANNELS(format) * T_BYTES(format);
    void *out = allocate(size);
    cmsHPROFILE from = cmsCreate_sRGBProfile();
    CHECK(from && to);
    cmsHTRANSFORM transform = cmsCreateTransform(from, TYPE_RGB_8, to, format, INTENT_PERCEPTUAL, 0);
    CHECK(transform);
    while (rounds--)
        cmsDoTransform(transform, rgb, out, PIXELS);
    checksum_bytes(out, size);
    cmsDeleteTransform(transform);
    cmsCloseProfile(from);
    free(out);
}

int main(void)
{
    unsigned char *rgb = make_photo(WIDTH, HEIGHT);
    cmsCIExyY white = {0.3127, 0.3290, 1};
    cmsCIExyYTRIPLE primaries = {{0.64, 0.33, 1}, {0.21, 0.71, 1}, {0.15, 0.06, 1}};
    cmsToneCurve *gamma = cmsBuildGamma(NULL, 2.2);
    cmsToneCurve *curves[3] = {gamma, gamma, gamma};
    cmsHPROFILE wide = cmsCreateRGBProfile(&white, &primaries, curves);
    /* The library's three routes: a matrix, an interpolated table, and floating point. */
    convert(rgb, wide, TYPE_RGB_8, 40);
    convert(rgb, cmsCreateLab4Profile(NULL), TYPE_Lab_16, 20);
    convert(rgb, wide, TYPE_RGB_FLT, 2);
    return print_checksum();
}
