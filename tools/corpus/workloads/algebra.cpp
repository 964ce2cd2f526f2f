// Usage: algebra JOB SIZE ROUNDS. Has one part of Eigen do its usual work.
#include <cstdio>
#include <map>
#include <string>
#include <vector>

#include <Eigen/Dense>
#include <Eigen/Sparse>

using namespace Eigen;

// Fits a linear model through the normal equations.
static double dense(int size) {
  MatrixXd samples = MatrixXd::Random(2 * size, size);
  MatrixXd normal = samples.transpose() * samples;
  VectorXd weights = normal.llt().solve(samples.transpose() * VectorXd::Random(2 * size));
  return weights.norm();
}

// Follows a chain of joints, with matrices of fixed sizes.
static double geometry(int size) {
  Affine3f pose = Affine3f::Identity();
  Quaternionf turn = Quaternionf::Identity();
  Vector3f axis = Vector3f::Random(), point = Vector3f::Zero();
  for (int joint = 0; joint < size; joint++) {
    axis = (axis + axis.cross(Vector3f(0.1f, 0.2f, 0.3f))).normalized();
    turn = (turn * Quaternionf(1, axis.x(), axis.y(), axis.z())).normalized();
    pose = pose * Translation3f(axis) * turn;
    point += (pose.matrix().inverse() * axis.homogeneous()).head<3>();
  }
  return point.norm();
}

// Solves Poisson's equation on a square.
static double sparse(int size) {
  int cells = size * size;
  std::vector<Triplet<double>> entries;
  for (int cell = 0; cell < cells; cell++)
    for (int other : {cell - size, cell - 1, cell, cell + 1, cell + size})
      if (other >= 0 && other < cells) entries.emplace_back(cell, other, other == cell ? 4.1 : -1);
  SparseMatrix<double> matrix(cells, cells);
  matrix.setFromTriplets(entries.begin(), entries.end());
  ConjugateGradient<SparseMatrix<double>, Lower | Upper> solver(matrix);
  return VectorXd(solver.solve(VectorXd::Random(cells))).norm();
}

// Blurs and quantizes a picture. Eigen leaves some of these loops to the compiler's vectorizer.
static double arrays(int size) {
  ArrayXf wave = ArrayXf::LinSpaced(size, 0, 9).sin();
  ArrayXXf picture = wave.matrix() * wave.matrix().transpose();
  ArrayXXf blurred = (picture.topRows(size - 1) + picture.bottomRows(size - 1)) / 2;
  ArrayXXi levels = ((blurred > 0).select(blurred, 0) * 255).cast<int>();
  return (levels > 100).count() + levels.colwise().maxCoeff().sum();
}

int main(int argc, char **argv) {
  if (argc != 4) return 2;
  const std::map<std::string, double (*)(int)> jobs = {
      {"dense", dense}, {"geometry", geometry}, {"sparse", sparse}, {"arrays", arrays}};
  for (int left = std::stoi(argv[3]); left > 0; left--)
    std::printf("%a\n", jobs.at(argv[1])(std::stoi(argv[2])));
}
